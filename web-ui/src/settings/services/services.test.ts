import { expect, test } from "vitest";
import { namesService } from "./services";

test.each([
  [{ service: "a" }, true],
  [{ key_reader: "a" }, true],
  [{ writer: { format: "avro", registry: "a" } }, true],
  [{ cache: { service: "b" }, topic: "a" }, false],
])("%j names the service `a`: %s", (settings, expected) => {
  expect(namesService(settings, "a")).toBe(expected);
});
