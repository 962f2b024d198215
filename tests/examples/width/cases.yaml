timed:
  # Attributes and routing
  - step: {type: UpdateAttribute, set: {where: "${stop:toUpper()} ${code}", fast: "${speed:gt(80)}"}}
  - step: {type: RouteOnAttribute, rules: {fast: "${speed:gt(80)}", slow: "${speed:le(80)}"}}
  - step: {type: AttributesToJSON, attributes: [code, stop, speed]}
  - step: {type: AttributesToCSV, attributes: [code, stop, speed]}
  - step: {type: LogAttribute, level: debug}
  - step: {type: LogMessage, message: "${code}", level: debug}
  - step: {type: UpdateCounter, counter: "${code}"}
  - step: {type: DistributeLoad, ways: 3}
  - step: {type: DuplicateFlowFile}
  - step: {type: RetryFlowFile, max_retries: 0}
  - step: {type: MonitorActivity, after: 1h}
  - step: {type: ControlRate, count: 100000000}
  - step: {type: ModifyBytes, remove_start: 8B}
  # State
  - step: {type: DetectDuplicate, key: "${copy.index}"}
  - step: {type: DetectChange, key: "${copy.index:mod(2000)}", value: "${copy.index:divide(9000)}"}
  - {after: {type: Notify, signal: "${copy.index}"}, step: {type: Wait, signal: "${copy.index}"}}
  - {step: {type: PutCache, key: "${copy.index:mod(100)}"}}
  - {after: {type: PutCache, key: "${copy.index:mod(100)}", routes: [success]}, step: {type: FetchCache, key: "0"}}
  - step: {type: MergeContent, min_count: 2, max_count: 100, max_age: 10ms, demarcator: ","}
  - {step: {type: MergeRecord, min_count: 2, max_count: 100, max_age: 10ms}, input: records, bare: json_rewrite}
  - {step: {type: Gather, from: step-1}, input: json}
  - step: {type: TimeWindow, size: 10ms, grace: 0s, idle_timeout: 10ms, key: "${copy.index:mod(2000)}"}
  # Positions
  - step:
      type: GeofenceRoute
      longitude: ${lon}
      latitude: ${lat}
      fences: &depot {type: Feature, properties: {name: depot, radius: 900}, geometry: {type: Point, coordinates: [-6.25, 53.35]}}
  - step: {type: NearestFeature, longitude: "${lon}", latitude: "${lat}", fences: *depot}
  - step: {type: TrackGeofences, id: "${copy.index:mod(2000)}", longitude: "${lon}", latitude: "${lat}", fences: *depot}
  - step: {type: TrackMotion, id: "${copy.index:mod(2000)}", longitude: "${lon}", latitude: "${lat}"}
  - step: {type: Reproject, from: "EPSG:4326", to: "EPSG:2157", x: "${lon}", y: "${lat}"}
  - {step: {type: BuildGeometry, longitude: "${lon}", latitude: "${lat}"}, input: json, bare: json_rewrite}
  - {step: {type: DecodeGtfsRealtime}, input: gtfs}
  - step: {type: PutFeature, id: "${copy.index:mod(500)}", longitude: "${lon}", latitude: "${lat}"}
    service: &layer {type: Layer, name: buses}
    input: json
    bare: json_tree
    largest: 20000
  - {step: {type: QueryLayer, longitude: "${lon}", latitude: "${lat}", within: "500"}, service: *layer}
  - {step: {type: DeleteFeature, id: "${copy.index}"}, service: *layer}
  - {step: {type: ClearLayer}, service: *layer}
  # JSON
  - {step: {type: EvaluateJsonPath, attributes: {made: $.made, first: "$.buses[0].code"}}, input: json, bare: json_skip}
  - {step: {type: EvaluateJsonPath, content: "$.buses[?(@.late > 9)].code"}, input: json, bare: json_tree}
  - {step: {type: SplitJson, path: $.buses}, input: json, bare: json_split}
  - {step: {type: FindJson, path: $.buses, where: "${late:gt(99)}"}, input: json, bare: json_tree}
  - {step: {type: UpdateJson, set: {train: "${code}"}, remove: [made]}, input: json, bare: json_rewrite}
  - {step: {type: FlattenJson}, input: json, bare: json_rewrite}
  - step: {type: JoltTransformJSON, operation: shift, spec: {buses: {"*": {code: "codes[]", stop: "stops[]"}}}}
    input: json
    bare: json_rewrite
  - step: {type: ValidateJson, schema: {properties: {buses: {items: {required: [code, late]}}}}}
    input: json
    bare: json_schema
  - {step: {type: ApplyTemplate, template: "{{#each buses}}{{code}} at {{stop}} {{/each}}"}, input: json, bare: handlebars}
  # XML
  - {step: {type: ConvertXMLToJSON}, input: xml, bare: xml_copy}
  - {step: {type: SplitXml}, input: xml, bare: xml_copy}
  - {step: {type: EvaluateXPath, attributes: {buses: count(/feed/bus)}}, input: xml, bare: xml_tree}
  # Text and bytes
  - {step: {type: SplitText}, input: lines, bare: lines}
  - {step: {type: SplitContent, text: "\n"}, input: lines, bare: lines}
  - {step: {type: RouteText, rules: {first: L1}, test: contains}, input: lines, bare: lines}
  - {step: {type: ExtractText, attributes: {extra: 'X\d+'}}, input: lines, bare: regex_find}
  - {step: {type: RouteOnContent, rules: {extra: 'X\d+'}}, input: lines, bare: regex_find}
  - {step: {type: ReplaceText, search: 'E([0-9]+)', replacement: train $1}, input: lines, bare: regex_replace}
  - {step: {type: ConvertCharacterSet, from: UTF-8, to: UTF-16LE}, input: lines, bare: transcode}
  - {step: {type: IdentifyMimeType}, input: json}
  - {step: {type: EncodeContent}, bare: base64}
  - {step: {type: CryptographicHashContent}, bare: sha256}
  - {step: {type: CompressContent, compress: gzip, level: 6}, bare: gzip, most: 20000}
  - {step: {type: CompressContent, decompress: gzip}, input: gzip, bare: gunzip, most: 20000}
  - {step: {type: UnpackContent}, input: zip, bare: unzip, most: 20000}
  # Records
  - {step: {type: ConvertRecord, reader: csv, writer: json}, input: csv, bare: csv_to_json}
  - {step: {type: ConvertRecord, writer: jsonl}, input: records, bare: json_rewrite}
  - {step: {type: ConvertRecord, writer: json}, input: xml, bare: xml_copy}
  - {step: {type: SplitRecord, reader: csv, records: "100"}, input: csv, bare: csv_copy}
  - {step: {type: UpdateRecord, set: {/late: "${field.value:plus(1)}"}}, input: records, bare: json_rewrite}
  - {step: {type: PartitionRecord, by: {line: /line}}, input: records, bare: json_rewrite}
  - {step: {type: ValidateRecord, fields: {code: string, late: long}}, input: records, bare: json_rewrite}
  - {step: {type: LookupRecord, key: /line, into: /name, table: {L1: Coast}}, input: records, bare: json_rewrite}
  - {step: {type: ForkRecord, paths: /buses}, input: json, bare: json_rewrite}
  - step: {type: JoltTransformRecord, operation: shift, spec: {code: train.code, stop: train.stop}}
    input: records
    bare: json_rewrite
  - step: {type: QueryRecord, queries: {late: "SELECT code, late FROM FLOWFILE WHERE late > 9"}}
    input: records
    bare: sqlite
  - {after: {type: ForkEnrichment, routes: [original]}, step: {type: JoinEnrichment}, input: records, most: 50000}
  # Files, databases and programs on this machine
  - {step: {type: FetchFile, path: input}, most: 20000}
  - {step: {type: PutFile, directory: out, name: "${uuid}"}, most: 2000}
  - {step: {type: ExecuteSQL, sql: "SELECT '${code}' AS code"}, service: &sqlite {type: Database, url: "sqlite:a.db"}, most: 20000}
  - {step: {type: ExecuteSQLRecord, sql: "SELECT '${code}' AS code"}, service: *sqlite, most: 20000}
  - {step: {type: PutSQL, sql: "CREATE TABLE IF NOT EXISTS a (b)"}, service: *sqlite, most: 20000}
  - step: {type: PutDatabaseRecord, table: a, ignore_other_fields: true}
    after: {type: PutSQL, sql: "CREATE TABLE IF NOT EXISTS a (code, stop, late)", routes: [success]}
    service: *sqlite
    input: records
    most: 20000
  - {step: {type: ExecutePython, code: "def transform(file): return file.bytes()"}}
  - {step: {type: ExecuteStreamCommand, command: cat}, most: 200}

elsewhere:
  the rig: [GenerateFlowFile]
  the race: [ConsumeKafka, PublishKafka, ListenHTTP, HandleHttpRequest, HandleHttpResponse]
  scripts/geomesa-speed: [ConsumeGeoMesa]
  scripts/brokers-speed: [ConsumeMQTT, PublishMQTT, ConsumeJMS, PublishJMS]
  scripts/cloud-speed:
    [GetSQS, PutSQS, PutSNS, ConsumeKinesisStream, PutKinesisStream, ListS3, FetchS3Object, PutS3Object,
     GetAzureQueueStorage, PutAzureQueueStorage]
  the example streams_speed:
    [ListenTCP, GetTCP, PutTCP, ListenUDP, PutUDP, ListenWebSocket, ConnectWebSocket, PutWebSocket, ConsumeSSE]
  outside.rs: [InvokeHTTP, ServeFiles, GetFile, ListFile, TailFile, QueryDatabaseTable, ExecuteProcess, PublishGeoMesa, PutEmail]
  nothing, since their services allow only a few a second: [PutSlack, ConsumeTwitter, PutTweet]
