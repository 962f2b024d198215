//! Runs part or all of a flow with its edges replaced.
