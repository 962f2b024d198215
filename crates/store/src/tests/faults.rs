//! Particular faults and promises, on the disk in memory.

use std::io::{ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::*;
use crate::MAX_KEY_BYTES;
use crate::disk::Disk;

/// The bytes of a first segment that holds these commits.
fn segment_of(commits: &[&[Change]]) -> Vec<u8> {
    let disk = MemoryDisk::default();
    let store = Store::on_disk(disk.clone()).unwrap();
    commits.iter().for_each(|changes| store.commit(changes).unwrap());
    let mut bytes = vec![0; disk.bytes_written() as usize];
    disk.open(0).unwrap().read_at(&mut bytes, 0).unwrap();
    bytes
}

fn disk_with(segment: &[u8]) -> MemoryDisk {
    let disk = MemoryDisk::default();
    disk.create(0).unwrap().write_all(segment).unwrap();
    disk
}

fn check_crashes(disk: &MemoryDisk, expected: &Contents) {
    for seed in 0..30 {
        assert_eq!(&contents(&open_tiny(&disk.crash(seed))), expected, "seed {seed}");
    }
}

fn log_bytes(disk: &MemoryDisk) -> u64 {
    disk.segments().unwrap().values().sum()
}

#[test]
fn a_tail_cut_at_any_byte_or_padded_with_nuls_loses_only_the_unfinished_commit() {
    let acknowledged = segment_of(&[&[put("a"), put("b")]]).len();
    let whole = segment_of(&[&[put("a"), put("b")], &[delete("a"), put("c"), put("d")]]);
    for cut in acknowledged..whole.len() {
        for padding in [0, whole.len() - cut, 700] {
            let disk = disk_with(&[&whole[..cut], &vec![0; padding]].concat());
            let store = open_tiny(&disk);
            assert_eq!(contents(&store), holding(&["a", "b"]), "cut at {cut}, with {padding} NULs");
            assert_eq!(reports(&store, "unfinished commit"), cut + padding > acknowledged);

            store.commit(&[put("e")]).unwrap();
            let store = open_tiny(&disk.crash(cut as u64));
            assert_eq!(contents(&store), holding(&["a", "b", "e"]));
            assert!(store.damage().is_empty());
        }
    }
}

#[test]
fn a_commit_whose_sync_failed_is_durable_once_a_restart_has_found_it() {
    let disk = MemoryDisk::default();
    let store = open_tiny(&disk);
    store.commit(&[put("a")]).unwrap();
    let the_write = disk.state().operations;
    disk.state().failing = the_write + 1..u64::MAX;
    store.commit(&[put("b")]).unwrap_err();
    drop(store);
    disk.state().failing = 0..0;
    open_tiny(&disk).commit(&[put("c")]).unwrap();
    check_crashes(&disk, &holding(&["a", "b", "c"]));
}

#[test]
fn a_bad_byte_before_the_tail_costs_one_record() {
    let whole = segment_of(&[&[put("a"), put("b")], &[put("c")], &[put("d")]]);
    let record_bytes = whole.len() / 4;
    for place in 0..3 * record_bytes {
        let mut bytes = whole.clone();
        bytes[place] ^= 1;
        let store = open_tiny(&disk_with(&bytes));
        for (record, key) in ["a", "b", "c", "d"].into_iter().enumerate() {
            match store.get(key.as_bytes()) {
                found if record != place / record_bytes => assert_eq!(found.unwrap(), Some(value_of(key))),
                Ok(found) => assert!(found.is_none() && reports(&store, "damaged"), "byte {place}"),
                Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidData),
            }
        }
    }
}

#[test]
fn a_log_inside_a_value_is_not_taken_for_records() {
    let inner = segment_of(&[&[put("inner")]]);
    let mut bytes = segment_of(&[&[Change::Put("outer".into(), inner.into())], &[put("a")]]);
    bytes[0] ^= 1;
    assert_eq!(contents(&open_tiny(&disk_with(&bytes))), holding(&["a"]));
}

#[test]
fn a_damaged_record_does_not_pin_its_segment() {
    for place in [0, 50] {
        let disk = disk_with(&segment_of(&[&[put("a"), put("b")]]));
        let store = open_tiny(&disk);
        let mut bytes = segment_of(&[&[put("a"), put("b")]]);
        bytes[place] ^= 1;
        disk.create(0).unwrap().write_all(&bytes).unwrap();
        (0..30).for_each(|_| store.commit(&[put("c")]).unwrap());
        reclaim_all(&store);
        assert!(!disk.segments().unwrap().contains_key(&0));
        assert_eq!(contents(&store), holding(&["b", "c"]));
    }
}

#[test]
fn a_crash_at_any_point_of_reclaiming_changes_nothing() {
    for operations in 0.. {
        let disk = MemoryDisk::default();
        let store = open_tiny(&disk);
        store.commit(&[put("kept"), put("gone")]).unwrap();
        (0..20).for_each(|_| store.commit(&[put("busy")]).unwrap());
        store.commit(&[delete("gone")]).unwrap();
        store.close().unwrap();
        let last = disk.state().operations + operations;
        disk.state().failing = last..u64::MAX;
        while store.reclaim().unwrap_or(false) {}
        check_crashes(&disk, &holding(&["busy", "kept"]));
        if disk.state().operations <= last {
            assert!(!disk.segments().unwrap().contains_key(&0));
            break;
        }
    }
}

#[test]
fn failed_commits_neither_pile_up_nor_outlive_a_later_one() {
    for (later, expected) in [(put("b"), holding(&["a", "b"])), (delete("failed"), holding(&["a"]))] {
        let disk = MemoryDisk::default();
        let store = open_tiny(&disk);
        store.commit(&[put("a")]).unwrap();
        disk.fail_syncs(true);
        (0..50).for_each(|_| assert!(store.commit(&[put("failed"), delete("a")]).is_err()));
        assert_eq!(contents(&store), holding(&["a"]));
        assert_eq!(disk.segments().unwrap().len(), 2);
        disk.fail_syncs(false);
        store.commit(&[later]).unwrap();
        check_crashes(&disk, &expected);
    }
}

#[test]
fn a_full_disk_can_be_drained() {
    let disk = MemoryDisk::default();
    disk.set_capacity(Some(6000));
    let store = open_tiny(&disk);
    store.commit(&[put("dead letter")]).unwrap();
    let mut queued = 0;
    while store.has_reserve() {
        store.commit(&[put(&queued.to_string())]).unwrap();
        reclaim_all(&store);
        queued += 1;
    }
    for key in 0..queued {
        store.commit(&[delete(&key.to_string())]).unwrap();
        reclaim_all(&store);
    }
    assert!(store.has_reserve());
    check_crashes(&disk, &holding(&["dead letter"]));
}

#[test]
fn a_queue_is_reclaimed_without_copying() {
    let disk = MemoryDisk::default();
    let store = open_tiny(&disk);
    for key in 110..400 {
        store.commit(&[put(&key.to_string()), delete(&(key - 10).to_string())]).unwrap();
        let written = disk.bytes_written();
        reclaim_all(&store);
        assert_eq!(disk.bytes_written(), written);
    }
    assert!(log_bytes(&disk) < 4 * TINY.segment_bytes);
}

#[test]
fn having_nothing_to_do_leaves_the_disk_alone() {
    let disk = MemoryDisk::default();
    let store = open_tiny(&disk);
    store.commit(&[put("a")]).unwrap();
    let operations = disk.state().operations;
    store.commit(&[delete("absent"), put("brief"), delete("brief")]).unwrap();
    assert!(!store.reclaim().unwrap());
    assert_eq!(disk.state().operations, operations);
}

#[test]
fn a_key_past_the_limit_refuses_its_whole_commit() {
    let disk = MemoryDisk::default();
    let store = open_tiny(&disk);
    let longest = "k".repeat(MAX_KEY_BYTES);
    store.commit(&[put(&longest)]).unwrap();
    let error = store.commit(&[put("a"), put(&format!("{longest}k"))]).unwrap_err();
    assert_eq!(error.to_string(), "a key of 4097 bytes exceeds the store's limit of 4096");
    check_crashes(&disk, &holding(&[&longest]));
}

#[test]
fn reads_are_right_while_their_record_is_being_moved() {
    let store = open_tiny(&MemoryDisk::default());
    store.commit(&[put("old")]).unwrap();
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                assert_eq!(store.get(b"old").unwrap(), Some(value_of("old")));
            }
        });
        let churned = (0..3000).try_for_each(|_| store.commit(&[put("busy")]).and_then(|()| store.reclaim().map(drop)));
        done.store(true, Relaxed);
        churned.unwrap();
    });
}

#[test]
fn a_mangled_log_opens_with_only_what_was_written_and_takes_commits() {
    let segment = segment_of(&[&[put("a"), put("b")], &[delete("a"), put("c")], &[put("d")], &[put("e"), delete("c")]]);
    millrace_fuzz::fuzz(3000, &[segment], millrace_fuzz::BINARY, |mangled| {
        let store = open_tiny(&disk_with(mangled));
        store.commit(&[put("new")]).unwrap();
        for key in store.keys(b"", None, usize::MAX).unwrap() {
            match store.get(&key) {
                Ok(value) => assert_eq!(value, Some(value_of(str::from_utf8(&key).unwrap()))),
                Err(error) => assert_eq!(error.kind(), std::io::ErrorKind::InvalidData),
            }
        }
        reclaim_all(&store);
        assert_eq!(store.get(b"new").unwrap(), Some(value_of("new")));
        store.get(b"d").is_ok_and(|value| value.is_some())
    });
}
