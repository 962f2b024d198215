import { useQuery } from "@tanstack/react-query";
import { ChevronsUpDown, Download, List, Plus } from "lucide-react";

import { useSession } from "../api";
import { href, navigate } from "../app/router";
import { flowHref } from "../flow";
import { exportFlow, flowsQuery } from "../screens/flows/actions";
import { askNewFlow } from "../screens/flows/dialogs";
import { Button, Menu, toastError } from "../ui";
import styles from "./TopBar.module.css";

export function FlowSwitcher({ name }: { name: string }) {
  const { canEdit } = useSession();
  const { data: flows = [], refetch } = useQuery(flowsQuery);
  return (
    <Menu
      align="start"
      onOpen={refetch}
      trigger={
        <Button variant="ghost" className={styles.switcher} aria-label={`${name}: switch flow`}>
          <span className="truncate">{name}</span>
          <ChevronsUpDown size={13} />
        </Button>
      }
      items={[
        ...flows.map((flow) => ({
          label: flow.name,
          checked: flow.name === name,
          onSelect: () => navigate(flowHref(flow.name)),
        })),
        "separator",
        { label: "All flows", icon: List, onSelect: () => navigate(href([])) },
        canEdit && { label: "New flow…", icon: Plus, onSelect: askNewFlow },
        { label: "Export YAML", icon: Download, onSelect: () => exportFlow(name).catch(toastError) },
      ]}
    />
  );
}
