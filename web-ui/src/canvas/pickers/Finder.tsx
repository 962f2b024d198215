import { Layers, StickyNote } from "lucide-react";
import { useMemo, useState } from "react";

import { useProcessorType } from "../../api";
import { groupOf, reveal, shortName, useFlow } from "../../flow";
import { CategoryIcon } from "../../ui";
import { PortIcon } from "../boxes/PortBox";
import { endLabel } from "../model/graph";
import { findablesIn, search, type Findable } from "../model/ranking";
import { closePicker } from "../state/interaction";
import { connectAsking } from "../state/pickers";
import { useScene } from "../state/scene";
import { List, ListRow, Tile } from "./List";

const MOST_SHOWN = 50;

export function ItemIcon({ kind, name, type }: Pick<Findable, "kind" | "name" | "type">) {
  const category = useProcessorType(type)?.category;
  if (kind === "processor") return <CategoryIcon category={category} size={28} />;
  return <Tile>{kind === "port" ? <PortIcon name={name} /> : kind === "group" ? <Layers /> : <StickyNote />}</Tile>;
}

interface FinderProps {
  label: string;
  placeholder: string;
  items: Findable[];
  titleOf: (item: Findable) => string;
  onPick: (name: string) => unknown;
}

function Finder({ items, titleOf, onPick, ...rest }: FinderProps) {
  const [query, setQuery] = useState("");
  const found = search(items, query);
  const footer = found.length > MOST_SHOWN && `The first ${MOST_SHOWN} of ${found.length}. Type to narrow them.`;
  const empty = query ? `Nothing matches “${query}”.` : "There is nothing to choose yet.";
  return (
    <List {...rest} query={query} onQuery={setQuery} empty={empty} footer={footer}>
      {found.slice(0, MOST_SHOWN).map((item) => (
        <ListRow
          key={item.name}
          value={item.name}
          icon={<ItemIcon {...item} />}
          title={titleOf(item)}
          aside={item.type}
          detail={item.detail.slice(0, 200)}
          onSelect={() => {
            closePicker();
            onPick(item.name);
          }}
        />
      ))}
    </List>
  );
}

function useFindables() {
  const flow = useFlow();
  return useMemo(() => findablesIn(flow), [flow]);
}

export function FlowSearch() {
  return (
    <Finder
      label="Search the flow"
      placeholder="Find by name, type or setting"
      items={useFindables()}
      titleOf={({ name, kind }) => [...groupOf(name, kind).split("/"), shortName(name)].filter(Boolean).join(" / ")}
      onPick={reveal}
    />
  );
}

export function TargetSearch({ from }: { from: string }) {
  const { boxes, group } = useScene();
  const inlets = new Set([...boxes.values()].flatMap((box) => box.inlets));
  const targets = useFindables().filter(({ name }) => inlets.has(name));
  return (
    <Finder
      label="Connect to"
      placeholder={`Connect ${endLabel(from, group)} to…`}
      items={targets.toSorted((a, b) => Number(a.name === from) - Number(b.name === from))}
      titleOf={({ name }) => endLabel(name, group)}
      onPick={(to) => connectAsking(from, to)}
    />
  );
}
