import clsx from "clsx";
import { ChevronDown, Download, TimerOff } from "lucide-react";
import { lazy, useRef } from "react";

import { isApiError } from "../../api";
import {
  Button,
  CopyButton,
  EmptyState,
  ErrorBoundary,
  ErrorState,
  formatBytes,
  IconButton,
  Loading,
  Menu,
  Segmented,
} from "../../ui";
import { attributeRows, plainlyDiffers, sameBytes } from "../content/changes";
import type { Content, Format } from "../content/detect";
import type { Folds } from "../content/json";
import type { FlowFileViewerProps } from "../FlowFileViewer";
import { Attributes } from "./Attributes";
import { ContentView } from "./ContentView";
import { useSize } from "./hooks";
import { download, FIRST_BYTES, MOST_BYTES, useContent } from "./useContent";
import styles from "./viewer.module.css";

const ContentDiff = lazy(() => import("./ContentDiff"));

/** What the user has chosen. It outlasts a change of FlowFile, and is shared with the enlarged viewer. */
export interface Choices {
  tab: "content" | "attributes";
  format?: Format;
  folds: Folds;
  showsDiff: boolean;
  more?: { handle: string; limit: number };
}

interface ViewerProps extends FlowFileViewerProps {
  choices: Choices;
  onChoose: (changes: Partial<Choices>) => void;
}

const NAMES = { json: "JSON", map: "Map", xml: "XML", csv: "Table", image: "Image", text: "Text", hex: "Hex" };
const ROOMY = { width: 860, height: 480 };
const WIDE_HEX = 560;

function formatOf({ formats }: Content, chosen: Format | undefined, picksPaths: boolean) {
  const wanted = chosen ?? (picksPaths ? "json" : undefined);
  return formats.find((format) => format === wanted) ?? formats[0];
}

function Failure({ error, retry }: { error: unknown; retry: () => unknown }) {
  if (!isApiError(error, "not_found")) return <ErrorState error={error} retry={retry} />;
  return (
    <EmptyState icon={TimerOff} title="This content has expired">
      It was listed too long ago. Refresh the list and choose it again.
    </EmptyState>
  );
}

export function Viewer({ file, compareWith, onPickPath, onPickAttribute, actions, choices, onChoose }: ViewerProps) {
  const whole = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(whole);
  const layout = width >= ROOMY.width ? "beside" : height >= ROOMY.height ? "below" : "tabs";
  const tab = layout === "tabs" ? choices.tab : "content";

  const firstLimit = file.attributes["mime.type"]?.startsWith("image/") ? MOST_BYTES : FIRST_BYTES;
  const limit = choices.more?.handle === file.handle ? choices.more.limit : firstLimit;
  const current = useContent(file, limit);
  const differs = compareWith && plainlyDiffers(file, compareWith);
  const earlier = useContent(choices.showsDiff || !differs ? compareWith : undefined, limit);
  const content = current.data;
  const isChanged = differs || (content && earlier.data && !sameBytes(content.bytes, earlier.data.bytes));
  const showsDiff = choices.showsDiff && isChanged;
  const format = content && formatOf(content, choices.format, Boolean(onPickPath));
  const attributes = attributeRows(file, compareWith);
  const changes = attributes.filter(({ change }) => change).length;

  function renderContent() {
    const failed = [current, ...(showsDiff ? [earlier] : [])].find(({ error }) => error);
    if (failed) return <Failure error={failed.error} retry={failed.refetch} />;
    if (!content || !format) return <Loading />;
    if (showsDiff) return earlier.data ? <ContentDiff before={earlier.data} after={content} /> : <Loading />;
    const onFolds = (folds: Folds) => onChoose({ folds });
    return (
      <ContentView {...{ content, format, onFolds, onPickPath }} folds={choices.folds} isWide={width >= WIDE_HEX} />
    );
  }

  const attributesLabel = (
    <>
      Attributes
      <span className={clsx("numeric", changes ? styles.changes : styles.faint)}>
        {changes ? `±${changes}` : attributes.length}
      </span>
    </>
  );
  return (
    <div ref={whole} role="group" aria-label="FlowFile" className={styles.viewer}>
      <div className={styles.toolbar}>
        {layout === "tabs" && (
          <Segmented
            label="Part of the FlowFile"
            value={tab}
            onChange={(tab) => onChoose({ tab })}
            options={[
              { value: "content", label: "Content" },
              { value: "attributes", label: attributesLabel },
            ]}
          />
        )}
        {content && format && layout !== "tabs" && (
          <Segmented
            label="Show the content as"
            value={format}
            onChange={(format) => onChoose({ format, showsDiff: false })}
            options={content.formats.map((value) => ({ value, label: NAMES[value] }))}
          />
        )}
        <div className={styles.actions}>{actions}</div>
      </div>
      <div className={clsx(styles.panes, styles[layout])}>
        {tab === "content" && (
          <div className={styles.content}>
            <div className={clsx(styles.body, current.isPlaceholderData && styles.stale)}>
              <ErrorBoundary key={format}>{renderContent()}</ErrorBoundary>
            </div>
            <div className={styles.status}>
              {content && format && layout === "tabs" && (
                <Menu
                  align="start"
                  trigger={
                    <Button variant="ghost" size="sm" aria-label={`Shown as ${NAMES[format]}`}>
                      {NAMES[format]}
                      <ChevronDown size={12} />
                    </Button>
                  }
                  items={content.formats.map((it) => ({
                    label: NAMES[it],
                    checked: it === format,
                    onSelect: () => onChoose({ format: it, showsDiff: false }),
                  }))}
                />
              )}
              <span className={clsx("numeric", styles.size)}>
                {content?.isCut && `First ${formatBytes(content.bytes.length)} of `}
                {formatBytes(file.size)}
              </span>
              {content?.isCut && content.bytes.length < MOST_BYTES && (
                <Button
                  size="sm"
                  variant="ghost"
                  className={styles.link}
                  busy={current.isFetching}
                  onClick={() => onChoose({ more: { handle: file.handle, limit: Math.min(limit * 2, MOST_BYTES) } })}
                >
                  Load more
                </Button>
              )}
              {isChanged ? (
                <Button
                  size="sm"
                  variant="ghost"
                  className={styles.link}
                  onClick={() => onChoose({ showsDiff: !showsDiff })}
                >
                  {showsDiff ? "Hide changes" : "Show changes"}
                </Button>
              ) : (
                earlier.data && <span className={styles.size}>{content?.isCut ? "Unchanged so far" : "Unchanged"}</span>
              )}
              <div className={styles.actions}>
                {content?.formats.includes("text") && !content.isCut && (
                  <CopyButton size="sm" label="Copy the content" text={content.text} />
                )}
                <IconButton size="sm" icon={Download} label="Download" onClick={() => download(file)} />
              </div>
            </div>
          </div>
        )}
        {(tab === "attributes" || layout !== "tabs") && <Attributes rows={attributes} onPick={onPickAttribute} />}
      </div>
    </div>
  );
}
