//! PostgreSQL and MariaDB servers of one test's own, and an SQLite file that behaves like them.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
    thread::{self, JoinHandle},
};

use tempfile::TempDir;

use crate::{
    TestCa, eventually, free_port,
    process::{Process, read_log},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Brand {
    Postgres,
    MariaDb,
    Sqlite,
}

/// Has one empty database. The server offers TLS with a certificate from `ca`.
pub struct Database {
    process: Option<Process>,
    folder: TempDir,
    pub brand: Brand,
    pub port: u16,
    pub ca: TestCa,
}

impl Database {
    pub const USER: &str = "millrace";
    pub const PASSWORD: &str = "the-password-of-a-test";

    pub async fn start(brand: Brand) -> Self {
        let folder = TempDir::with_prefix("millrace-database-").expect("a temporary folder");
        let mut database = Self { process: None, folder, brand, port: free_port(), ca: TestCa::generate() };
        database.initialize();
        database.restart().await;
        database
    }

    pub fn url(&self) -> String {
        match self.brand {
            Brand::Postgres => format!("postgres://127.0.0.1:{}/postgres", self.port),
            Brand::MariaDb => format!("mysql://127.0.0.1:{}/shop", self.port),
            Brand::Sqlite => format!("sqlite:{}", self.path("shop.db").display()),
        }
    }

    /// The settings of a `Database` service, as YAML.
    pub fn service(&self) -> String {
        format!("{{type: Database, url: '{}', user: {}, password: {}}}", self.url(), Self::USER, Self::PASSWORD)
    }

    /// Ends the server with no clean shutdown.
    pub async fn crash(&mut self) {
        let Some(process) = self.process.take() else { return };
        // Only PostgreSQL's first process can end its others.
        process.signal(if self.brand == Brand::Postgres { "QUIT" } else { "KILL" });
        eventually("the database to exit", async || process.exit_status()).await;
    }

    /// Comes back on the same port, with all that was committed.
    pub async fn restart(&mut self) {
        self.crash().await;
        let (port, log) = (self.port, self.path("log"));
        let mut command = match self.brand {
            Brand::Postgres => self.server(&postgres_program("postgres"), &format!(
                "-D data -p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c shared_buffers=16MB \
                 -c ssl=on -c ssl_cert_file=../server.pem -c ssl_key_file=../server.key"
            )),
            Brand::MariaDb => self.server(Path::new("/usr/sbin/mariadbd"), &format!(
                "{} --port={port} --bind-address=127.0.0.1 --socket=socket --skip-name-resolve --init-file={folder}/init.sql \
                 --ssl-cert={folder}/server.pem --ssl-key={folder}/server.key",
                self.mariadb_options(),
                folder = self.folder.path().display()
            )),
            Brand::Sqlite => return,
        };
        let process = Process::spawn(&mut command, &log);
        eventually("the database to answer", async || {
            assert_eq!(process.exit_status(), None, "the database exited:\n{}", read_log(&log));
            self.try_sql("SELECT 1").is_ok()
        })
        .await;
        self.process = Some(process);
    }

    /// Runs statements with the database's own client. Gives a line for each row, with `|` between values.
    pub fn sql(&self, sql: &str) -> String {
        self.try_sql(sql).unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    fn try_sql(&self, sql: &str) -> Result<String, String> {
        run(self.client().arg(sql)).map(|rows| rows.trim_end_matches('\n').replace('\t', "|"))
    }

    /// Starts statements that take a while, such as a transaction that waits for something.
    pub fn sql_in_background(&self, sql: &str) -> JoinHandle<()> {
        let mut command = self.client();
        command.arg(sql);
        thread::spawn(move || drop(run(&mut command).expect("the statements run")))
    }

    fn client(&self) -> Command {
        let (port, user, password) = (self.port, Self::USER, Self::PASSWORD);
        let client = match self.brand {
            Brand::Postgres => {
                format!("psql -XqAt -v ON_ERROR_STOP=1 -P null=NULL -h 127.0.0.1 -p {port} -U {user} postgres -c")
            }
            Brand::MariaDb => format!(
                "mariadb --no-defaults --default-character-set=utf8mb4 -BNr -h 127.0.0.1 -P {port} -u {user} -p{password} shop -e"
            ),
            Brand::Sqlite => "sqlite3 -bail -nullvalue NULL -cmd .timeout\t60000 shop.db".into(),
        };
        let mut words = client.split(' ');
        let mut command = Command::new(words.next().expect("a program"));
        command.args(words).current_dir(&self.folder).envs([
            ("PGPASSWORD", password),
            ("PGTZ", "UTC"),
            ("PGCLIENTENCODING", "UTF8"),
        ]);
        command
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn initialize(&self) {
        let (user, password) = (Self::USER, Self::PASSWORD);
        let init = format!(
            "CREATE DATABASE IF NOT EXISTS shop CHARACTER SET utf8mb4;\nGRANT ALL ON *.* TO {user}@'127.0.0.1' IDENTIFIED BY '{password}' WITH GRANT OPTION;\n"
        );
        let pem = |path| fs::read_to_string(path).expect("the authority wrote it");
        let files = [
            ("password", password.into()),
            ("init.sql", init),
            ("server.pem", pem(&self.ca.server_certificate)),
            ("server.key", pem(&self.ca.server_key)),
        ];
        for (name, text) in files {
            let path = self.path(name);
            fs::write(&path, text)
                .and_then(|()| fs::set_permissions(&path, fs::Permissions::from_mode(0o600)))
                .expect("the file is written");
        }
        let mut command = match self.brand {
            Brand::Postgres => self.server(
                &postgres_program("initdb"),
                &format!("-D data -U {user} --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"),
            ),
            Brand::MariaDb => self
                .server(Path::new("mariadb-install-db"), &format!("{} --skip-test-db --force", self.mariadb_options())),
            Brand::Sqlite => return,
        };
        if is_root() {
            run(Command::new("chown").args(["-R", "nobody"]).arg(self.folder.path()))
                .expect("root gives the folder away");
        }
        run(&mut command).expect("the database's files are made");
    }

    fn mariadb_options(&self) -> String {
        format!(
            "--no-defaults --datadir={folder}/data --tmpdir={folder} --innodb-log-file-size=8M --innodb-buffer-pool-size=32M \
             --innodb-flush-log-at-trx-commit=2 --innodb-use-native-aio=0 --debug-no-sync",
            folder = self.folder.path().display()
        )
    }

    /// It dies with the thread that starts it. PostgreSQL refuses to run as root.
    fn server(&self, program: &Path, arguments: &str) -> Command {
        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig", "KILL"]).current_dir(&self.folder);
        if is_root() {
            command.args(["--reuid", "nobody", "--regid", "nogroup", "--clear-groups"]);
        }
        command.arg(program).args(arguments.split(' '));
        command
    }
}

/// Killed outright, PostgreSQL would leave its shared memory behind.
impl Drop for Database {
    fn drop(&mut self) {
        if let Some(process) =
            self.process.as_ref().filter(|process| self.brand == Brand::Postgres && process.exit_status().is_none())
        {
            process.signal("QUIT");
            while process.exit_status().is_none() {
                thread::sleep(std::time::Duration::from_millis(5));
            }
        }
    }
}

fn is_root() -> bool {
    fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0)
}

/// Debian keeps these off the path.
fn postgres_program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    versions
        .map(|version| version.path().join("bin").join(name))
        .filter(|path| path.exists())
        .max()
        .unwrap_or(name.into())
}

fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; see scripts/test"));
    let [printed, complaint] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok(printed) } else { Err(printed + &complaint) }
}
