import { expect, test } from "vitest";

import { eventWith, fileWith } from "../fixtures";
import { withHistory } from "./rows";

test("the history adds only what is older, on this wire and not yet seen", () => {
  const sent = (uuid: string, relationship = "split") => ({ relationship, file: fileWith({ uuid }) });
  const events = [
    eventWith({ at: 9, outputs: [sent("newer")] }),
    eventWith({ at: 5, outputs: [sent("first"), sent("second"), sent("seen"), sent("other", "original")] }),
  ];
  const rows = withHistory([{ ...sent("seen"), at: 5, skipped: 0 }], events, ["split"]);
  expect(rows.map(({ file }) => file.uuid)).toEqual(["seen", "second", "first"]);
});
