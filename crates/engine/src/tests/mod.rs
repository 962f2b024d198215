//! The real engine on a memory disk and a virtual clock, with small processors written for the purpose.

mod control;
mod damage;
mod disk;
mod durability;
mod edits;
mod event_time;
mod flowing;
mod history;
mod idleness;
mod panics;
mod priorities;
mod queues;
mod renames;
mod residents;
mod rig;
mod schedules;
mod simulation;
mod watching;
