//! The messages of GTFS Realtime 2.0, with the specification's field numbers and names.

use super::declare::{EnumValue, enumerations, messages};

messages! {
    FeedHeader {
        1 gtfs_realtime_version: string,
        2 incrementality: (enum Incrementality),
        3 timestamp: uint64,
        4 feed_version: string,
    }
    FeedEntity {
        1 id: string,
        2 is_deleted: bool,
        3 trip_update: (message TripUpdate),
        4 vehicle: (message VehiclePosition),
        5 alert: (message Alert),
        6 shape: (message Shape),
        7 stop: (message Stop),
        8 trip_modifications: (message TripModifications),
    }
    TripUpdate {
        1 trip: (message TripDescriptor),
        3 vehicle: (message VehicleDescriptor),
        2 stop_time_update: [StopTimeUpdate],
        4 timestamp: uint64,
        5 delay: int32,
        6 trip_properties: (message TripProperties),
    }
    StopTimeEvent {
        1 delay: int32,
        2 time: int64,
        3 uncertainty: int32,
        4 scheduled_time: int64,
    }
    StopTimeUpdate {
        1 stop_sequence: uint32,
        4 stop_id: string,
        2 arrival: (message StopTimeEvent),
        3 departure: (message StopTimeEvent),
        7 departure_occupancy_status: (enum OccupancyStatus),
        5 schedule_relationship: (enum StopScheduleRelationship),
        6 stop_time_properties: (message StopTimeProperties),
    }
    StopTimeProperties {
        1 assigned_stop_id: string,
        2 stop_headsign: string,
        3 pickup_type: (enum DropOffPickupType),
        4 drop_off_type: (enum DropOffPickupType),
    }
    TripProperties {
        1 trip_id: string,
        2 start_date: string,
        3 start_time: string,
        4 shape_id: string,
        5 trip_headsign: string,
        6 trip_short_name: string,
    }
    VehiclePosition {
        1 trip: (message TripDescriptor),
        8 vehicle: (message VehicleDescriptor),
        2 position: (message Position),
        3 current_stop_sequence: uint32,
        7 stop_id: string,
        4 current_status: (enum VehicleStopStatus),
        5 timestamp: uint64,
        6 congestion_level: (enum CongestionLevel),
        9 occupancy_status: (enum OccupancyStatus),
        10 occupancy_percentage: uint32,
        11 multi_carriage_details: [CarriageDetails],
    }
    CarriageDetails {
        1 id: string,
        2 label: string,
        3 occupancy_status: (enum OccupancyStatus),
        4 occupancy_percentage: int32,
        5 carriage_sequence: uint32,
    }
    Alert {
        1 active_period: [TimeRange],
        2 communication_period: [TimeRange],
        3 impact_period: [TimeRange],
        5 informed_entity: [EntitySelector],
        6 cause: (enum Cause),
        7 effect: (enum Effect),
        8 url: (message TranslatedString),
        10 header_text: (message TranslatedString),
        11 description_text: (message TranslatedString),
        12 tts_header_text: (message TranslatedString),
        13 tts_description_text: (message TranslatedString),
        14 severity_level: (enum SeverityLevel),
        15 image: (message TranslatedImage),
        16 image_alternative_text: (message TranslatedString),
        17 cause_detail: (message TranslatedString),
        18 effect_detail: (message TranslatedString),
    }
    TimeRange {
        1 start: uint64,
        2 end: uint64,
    }
    Position {
        1 latitude: float,
        2 longitude: float,
        3 bearing: float,
        4 odometer: double,
        5 speed: float,
    }
    TripDescriptor {
        1 trip_id: string,
        5 route_id: string,
        6 direction_id: uint32,
        2 start_time: string,
        3 start_date: string,
        4 schedule_relationship: (enum TripScheduleRelationship),
        7 modified_trip: (message ModifiedTripSelector),
    }
    ModifiedTripSelector {
        1 modifications_id: string,
        2 affected_trip_id: string,
        3 start_time: string,
        4 start_date: string,
    }
    VehicleDescriptor {
        1 id: string,
        2 label: string,
        3 license_plate: string,
        4 wheelchair_accessible: (enum WheelchairAccessible),
    }
    EntitySelector {
        1 agency_id: string,
        2 route_id: string,
        3 route_type: int32,
        4 trip: (message TripDescriptor),
        5 stop_id: string,
        6 direction_id: uint32,
    }
    TranslatedString {
        1 translation: [Translation],
    }
    Translation {
        1 text: string,
        2 language: string,
    }
    TranslatedImage {
        1 localized_image: [LocalizedImage],
    }
    LocalizedImage {
        1 url: string,
        2 media_type: string,
        3 language: string,
    }
    Shape {
        1 shape_id: string,
        2 encoded_polyline: string,
    }
    Stop {
        1 stop_id: string,
        2 stop_code: (message TranslatedString),
        3 stop_name: (message TranslatedString),
        4 tts_stop_name: (message TranslatedString),
        5 stop_desc: (message TranslatedString),
        6 stop_lat: float,
        7 stop_lon: float,
        8 zone_id: string,
        9 stop_url: (message TranslatedString),
        11 parent_station: string,
        12 stop_timezone: string,
        13 wheelchair_boarding: (enum WheelchairBoarding),
        14 level_id: string,
        15 platform_code: (message TranslatedString),
    }
    TripModifications {
        1 selected_trips: [SelectedTrips],
        2 start_times: [string],
        3 service_dates: [string],
        4 modifications: [Modification],
    }
    Modification {
        1 start_stop_selector: (message StopSelector),
        2 end_stop_selector: (message StopSelector),
        3 propagated_modification_delay: int32,
        4 replacement_stops: [ReplacementStop],
        5 service_alert_id: string,
        6 last_modified_time: uint64,
    }
    SelectedTrips {
        1 trip_ids: [string],
        2 shape_id: string,
    }
    StopSelector {
        1 stop_sequence: uint32,
        2 stop_id: string,
    }
    ReplacementStop {
        1 travel_time_to_stop: int32,
        2 stop_id: string,
    }
}

enumerations! {
    Incrementality { 0 FULL_DATASET, 1 DIFFERENTIAL }
    StopScheduleRelationship { 0 SCHEDULED, 1 SKIPPED, 2 NO_DATA, 3 UNSCHEDULED }
    DropOffPickupType { 0 REGULAR, 1 NONE, 2 PHONE_AGENCY, 3 COORDINATE_WITH_DRIVER }
    VehicleStopStatus { 0 INCOMING_AT, 1 STOPPED_AT, 2 IN_TRANSIT_TO }
    CongestionLevel {
        0 UNKNOWN_CONGESTION_LEVEL, 1 RUNNING_SMOOTHLY, 2 STOP_AND_GO, 3 CONGESTION, 4 SEVERE_CONGESTION
    }
    OccupancyStatus {
        0 EMPTY, 1 MANY_SEATS_AVAILABLE, 2 FEW_SEATS_AVAILABLE, 3 STANDING_ROOM_ONLY, 4 CRUSHED_STANDING_ROOM_ONLY,
        5 FULL, 6 NOT_ACCEPTING_PASSENGERS, 7 NO_DATA_AVAILABLE, 8 NOT_BOARDABLE
    }
    Cause {
        1 UNKNOWN_CAUSE, 2 OTHER_CAUSE, 3 TECHNICAL_PROBLEM, 4 STRIKE, 5 DEMONSTRATION, 6 ACCIDENT, 7 HOLIDAY,
        8 WEATHER, 9 MAINTENANCE, 10 CONSTRUCTION, 11 POLICE_ACTIVITY, 12 MEDICAL_EMERGENCY, 13 SPECIAL_EVENT
    }
    Effect {
        1 NO_SERVICE, 2 REDUCED_SERVICE, 3 SIGNIFICANT_DELAYS, 4 DETOUR, 5 ADDITIONAL_SERVICE, 6 MODIFIED_SERVICE,
        7 OTHER_EFFECT, 8 UNKNOWN_EFFECT, 9 STOP_MOVED, 10 NO_EFFECT, 11 ACCESSIBILITY_ISSUE
    }
    SeverityLevel { 1 UNKNOWN_SEVERITY, 2 INFO, 3 WARNING, 4 SEVERE }
    TripScheduleRelationship {
        0 SCHEDULED, 1 ADDED, 2 UNSCHEDULED, 3 CANCELED, 5 REPLACEMENT, 6 DUPLICATED, 7 DELETED, 8 NEW
    }
    WheelchairAccessible { 0 NO_VALUE, 1 UNKNOWN, 2 WHEELCHAIR_ACCESSIBLE, 3 WHEELCHAIR_INACCESSIBLE }
    WheelchairBoarding { 0 UNKNOWN, 1 AVAILABLE, 2 NOT_AVAILABLE }
}
