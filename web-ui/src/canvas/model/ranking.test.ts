import { expect, test } from "vitest";

import { flowOf } from "./fixtures";
import { findablesIn, rankTypes, search } from "./ranking";

const types = [
  ["GetFile", "Files", "watch poll read folder", "Takes in the files in a folder."],
  ["HandleHttpRequest", "HTTP", "endpoint api rest", "Turns each HTTP request into a FlowFile."],
  ["InvokeHTTP", "HTTP", "poll api rest request", "Makes an HTTP request for each FlowFile."],
  ["ConsumeKafka", "Kafka", "read subscribe", "Reads messages from Kafka."],
  ["PublishKafka", "Kafka", "send write", "Sends each FlowFile's content to Kafka."],
  ["Gather", "Merge", "join collect", "Makes one JSON array of all that was split."],
  ["ConvertXMLToJSON", "JSON and text", "xml parse", "Converts XML of any size to JSON."],
  ["SplitJson", "JSON and text", "split array each", "Turns a JSON array into one FlowFile per element."],
  ["PutSlack", "Notify", "send message alert", "Posts a message to Slack."],
].map(([name = "", category = "", keywords = "", summary = ""]) => ({
  name,
  category,
  summary,
  keywords: keywords.split(" "),
}));

test.each([
  ["poll", "InvokeHTTP GetFile"],
  ["slack", "PutSlack"],
  ["Send to Kafka", "PublishKafka"],
  ["split", "SplitJson Gather"],
  ["splitj", "SplitJson"],
  ["xml json", "ConvertXMLToJSON"],
  ["alerts", "PutSlack"],
  ["invokehttp", "InvokeHTTP"],
  ["notify", "PutSlack"],
  ["zebra", ""],
])("the palette finds %j as %j", (query, names) => {
  expect(
    rankTypes(types, query)
      .map(({ name }) => name)
      .join(" "),
  ).toBe(names);
});

const findables = findablesIn(
  flowOf({
    processors: {
      fetch: { type: "InvokeHTTP", url: "https://x/stops", headers: { Accept: "xml" }, routes: { response: "stops" } },
    },
    groups: { stops: { processors: { put: { type: "Put" } }, notes: { why: "Ask before changing" } } },
  }),
);

test.each([
  ["stops", ["stops", "stops/put", "stops/notes/why", "fetch"], "url: https://x/stops"],
  ["invoke", ["fetch"], "x/stops"],
  ["fetch ACCEPT", ["fetch"], "headers.Accept: xml"],
  ["changing", ["stops/notes/why"], "Ask before changing"],
  ["response", [], undefined],
])("a search for %j finds %j", (query, names, lastDetail) => {
  const found = search(findables, query);
  expect([found.map(({ name }) => name), found.at(-1)?.detail]).toEqual([names, lastDetail]);
});
