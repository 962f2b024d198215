import { expect, test, vi } from "vitest";

vi.mock("../../api", () => ({}));
vi.mock("../../flow", () => import("../../flow/tree"));
const { namesService } = await import("./services");

test.each([
  [{ service: "a" }, true],
  [{ key_reader: "a" }, true],
  [{ writer: { format: "avro", registry: "a" } }, true],
  [{ cache: { service: "b" }, topic: "a" }, false],
])("%j names the service `a`: %s", (settings, expected) => {
  expect(namesService(settings, "a")).toBe(expected);
});
