import { useQuery } from "@tanstack/react-query";

import { useFlow } from "../../flow";
import { Button, Card, Dialog, Diff, EmptyState, Loaded } from "../../ui";
import type { Draft } from "./drafts";
import { rehearse } from "./rehearse";
import styles from "./YamlView.module.css";

interface ReviewProps {
  draft: Draft;
  /** The draft replaces the flow as it is now, and nothing is merged. */
  overwrites: boolean;
  onApply: (base: number) => void;
  onClose: () => void;
}

export function ReviewDialog({ draft, overwrites, onApply, onClose }: ReviewProps) {
  const { name, revision } = useFlow();
  const base = overwrites ? revision : draft.base;
  const outcome = useQuery({
    queryKey: ["review", name, revision, base, draft.text],
    queryFn: () => rehearse(name, draft.text, base),
    gcTime: 0,
  });
  return (
    <Dialog
      size="lg"
      title={overwrites ? "Overwrite with your text?" : "Your changes"}
      description={
        overwrites
          ? "Lines marked − are in the flow now and would go. Lines marked + are yours. The present version stays under Revisions."
          : "Only the processors that change will restart."
      }
      onClose={onClose}
      footer={
        <>
          <Button onClick={onClose}>Keep editing</Button>
          <Button variant={overwrites ? "danger" : "primary"} disabled={!outcome.data} onClick={() => onApply(base)}>
            {overwrites ? "Overwrite" : "Apply"}
          </Button>
        </>
      }
    >
      <Card className={styles.review}>
        <Loaded query={outcome}>
          {({ changed, diff }) =>
            changed ? <Diff diff={diff} /> : <EmptyState title="The flow is like this already" />
          }
        </Loaded>
      </Card>
    </Dialog>
  );
}
