//! A disk that really fills, and a disk budget.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, Stdio},
};

use super::*;

/// A small file system in a mount namespace of its own, so it needs no privileges and goes with its holder.
struct SmallDisk {
    holder: Child,
    folder: PathBuf,
}

impl SmallDisk {
    /// `None` where the system allows no user namespaces.
    fn mount(folder: PathBuf, megabytes: u32) -> Option<Self> {
        fs::create_dir(&folder).unwrap();
        let script = format!(r#"mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo mounted && read -r _"#);
        let mut unshare = Command::new("unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-c", &script]).arg(&folder);
        let mut disk = Self { holder: unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(), folder };
        let is_mounted = BufReader::new(disk.holder.stdout.take().unwrap()).lines().next().is_some();
        if !is_mounted {
            _ = writeln!(io::stderr(), "skipped: this system does not let a test mount a file system");
        }
        is_mounted.then_some(disk)
    }

    async fn start(&self, millrace: &mut Millrace, ends: &Ends) {
        let mut command = Command::new("nsenter");
        command
            .args(["--user", "--mount", "--preserve-credentials", "--target", &self.holder.id().to_string()])
            .arg(binary());
        command.arg("run").arg(millrace.path("flow.yaml")).arg("--data").arg(self.folder.join("data"));
        millrace.spawn(command.args(ends.parameters()));
        millrace.wait_for_port(ends.port).await;
    }

    fn filler(&self) -> PathBuf {
        format!("/proc/{}/root{}/filler", self.holder.id(), self.folder.display()).into()
    }

    /// As another program would, to the last byte.
    fn fill(&self) {
        let mut file = File::options().create(true).append(true).open(self.filler()).unwrap();
        assert_eq!(io::copy(&mut io::repeat(1), &mut file).unwrap_err().kind(), io::ErrorKind::StorageFull);
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        _ = (self.holder.kill(), self.holder.wait());
    }
}

async fn post_until_refused(ends: &mut Ends, size: usize) -> usize {
    for count in 0..2000 {
        if !ends.post(size).await {
            return count;
        }
    }
    panic!("nothing was refused");
}

#[tokio::test]
async fn a_backlog_stops_short_of_filling_the_disk_and_intake_resumes_as_it_drains() {
    let mut ends = Ends::new().await;
    let mut millrace = ends.millrace(FLOW);
    let Some(disk) = SmallDisk::mount(millrace.path("disk"), 64) else { return };
    disk.start(&mut millrace, &ends).await;
    for size in [200_000, LARGE, 200_000] {
        ends.set_up(false);
        // Intake may pause for a moment while the last backlog's space is reclaimed.
        eventually("10 MB to fit", async || {
            post_until_refused(&mut ends, size).await;
            ends.undelivered().len() * size > 10_000_000
        })
        .await;
        fs::write(disk.filler(), vec![0; 2_000_000]).expect("others still have room");
        ends.deliver_all().await;
    }
    assert!(millrace.log().contains("the disk is nearly full"));
    assert!(!millrace.log().contains("cannot store a request's body: No space left"));
}

#[tokio::test]
async fn a_disk_that_another_program_fills_loses_nothing_even_across_a_kill() {
    let mut ends = Ends::new().await;
    let mut millrace = ends.millrace(FLOW);
    let Some(disk) = SmallDisk::mount(millrace.path("disk"), 96) else { return };
    disk.start(&mut millrace, &ends).await;
    for size in [1000, LARGE, 50_000].repeat(5) {
        assert!(ends.post(size).await);
    }
    disk.fill();
    post_until_refused(&mut ends, 50_000).await;
    millrace.wait_for_log("intake is paused").await;
    millrace.kill();
    disk.fill();

    disk.start(&mut millrace, &ends).await;
    ends.deliver_all().await;
    assert!(!ends.post(1000).await);
    fs::remove_file(disk.filler()).unwrap();
    eventually("intake to resume", async || ends.post(LARGE).await).await;
    ends.deliver_all().await;
    millrace.stop().await;
}

#[tokio::test]
async fn the_data_directory_stays_within_its_budget() {
    let mut ends = Ends::new().await;
    let mut millrace = ends.millrace(FLOW).env("MILLRACE_DISK_BUDGET", "200MB");
    millrace.start_on(ends.port).await;
    let count = post_until_refused(&mut ends, 1_000_000).await;
    millrace.wait_for_log("has reached --disk-budget (200.0 MB)").await;
    let used = succeed("du", &[&"-sk", &millrace.path("data")]).await;
    let used: u64 = used.split_whitespace().next().unwrap().parse().unwrap();
    assert!(count > 100 && used * 1024 < 200_000_000, "{count} MB were taken, and the directory has {used} KiB");
    assert_eq!(fs::read_dir(millrace.path("data/history")).unwrap().count(), 0);
    millrace.stop().await;

    assert_eq!(millrace.run_until_idle("300ms").await, 3);
    assert!(millrace.log().contains("intake was paused: the data directory has reached --disk-budget"));
    let mut too_small = millrace.command();
    too_small.args(["run", "flow.yaml", "--disk-budget=10MB"]);
    assert!(matches!(output(too_small).await, (2, said) if said.contains("at least 200.0 MB")));
}
