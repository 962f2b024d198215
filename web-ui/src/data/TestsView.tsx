import { useQuery } from "@tanstack/react-query";
import { FlaskConical, Play } from "lucide-react";
import { useMemo } from "react";

import { api, body } from "../api";
import { navigate, tryEdit, undo, useFlow, viewHref } from "../flow";
import { Button, Callout, Card, EmptyState, ErrorCallout, formatNumber, Page, plural, toast } from "../ui";
import { CaseCard } from "./tests/CaseCard";
import { readCases } from "./tests/cases";

export default function TestsView() {
  const { name: flow, tree, text, revision, problems } = useFlow();
  const cases = useMemo(() => readCases(tree.tests, text), [tree.tests, text]);
  // Results belong to a revision, so none is shown for a flow that has changed since.
  const run = useQuery({
    queryKey: ["tests", flow, revision],
    queryFn: () => body(api.POST("/api/flows/{flow}/tests", { params: { path: { flow } } })),
    enabled: false,
  });

  async function remove(index: number, name: string) {
    const outcome = await tryEdit([{ op: "remove", path: ["tests", String(index)] }], {
      base: revision,
      summary: `Delete the test “${name}”`,
    });
    if (outcome) toast("The test is deleted.", { label: "Undo", run: undo });
  }

  if (cases.length === 0) {
    const history = (
      <Button variant="primary" onClick={() => navigate(viewHref("history"))}>
        Find one in the history
      </Button>
    );
    return (
      <EmptyState icon={FlaskConical} title="No tests yet" action={history}>
        Open a real FlowFile on a wire, in the dead letters or in the history, and choose “Save as test”. It is kept in
        the flow file.
      </EmptyState>
    );
  }

  const results = run.error ? undefined : run.data;
  const failed = results?.filter(({ passed }) => !passed).length;
  return (
    <Page
      title="Tests"
      description="Each runs a copy of the flow, with stand-ins for all that is outside it. Nothing is really sent."
      actions={
        <Button variant="primary" icon={Play} busy={run.isFetching} onClick={() => run.refetch()}>
          Run all
        </Button>
      }
    >
      <ErrorCallout error={run.error} />
      {results && (
        <Callout tone={failed ? "danger" : "success"}>
          {failed
            ? `${formatNumber(failed)} of ${plural(results.length, "test")} failed.`
            : `${plural(results.length, "test")} passed.`}
        </Callout>
      )}
      <Card>
        <ul aria-label="Tests">
          {cases.map((testCase, index) => (
            <CaseCard
              key={`${index} ${testCase.name}`}
              testCase={testCase}
              result={results?.find(({ name }) => name === testCase.name)}
              problems={problems.filter(({ component, name }) => component === "test" && name === testCase.name)}
              onDelete={() => remove(index, testCase.name)}
            />
          ))}
        </ul>
      </Card>
    </Page>
  );
}
