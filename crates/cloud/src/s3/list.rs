use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jiff::Timestamp;
use millrace_sdk::prelude::*;
use percent_encoding::percent_decode_str;
use reqwest::{Method, header::HeaderMap};
use tokio::sync::Mutex;

use super::{
    BUCKET, ETAG,
    bucket::{self, Object},
    marks::Marks,
    upload::Payload,
};
use crate::{
    aws::{Account, Aws},
    settings, xml,
};

const LENGTH: &str = "s3.length";
const MODIFIED: &str = "s3.lastModified";
const CLASS: &str = "s3.storeClass";

/// Gives an empty FlowFile for each object in an S3 bucket, with its key as `filename`, for `FetchS3Object`.
/// Each is listed once, even across restarts, and again whenever it is written anew.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListS3 {
    /// The `AWS` service, if the flow has more than one. With none, AWS's default chain is used.
    service: Option<String>,
    /// The bucket's name.
    bucket: String,
    /// Lists only the keys that start with this, such as `incoming/`.
    #[serde(default)]
    prefix: String,
    /// Whether to list keys that have a slash after the prefix.
    #[serde(default = "settings::yes")]
    recurse: bool,
    /// Lists this many objects and stops, for trying a flow on a sample. The count begins again at each start.
    limit: Option<u64>,
}

routes! {
    /// One FlowFile for each new object.
    Success = "success",
}

struct Lister {
    account: Arc<Account>,
    settings: ListS3,
    quota: Quota,
    /// A replacement waits here, so that it finds the last marks.
    turn: Arc<Mutex<()>>,
    /// A listing that failed is tried again without waiting for the next tick, which may be a day away.
    is_due: AtomicBool,
}

impl Definition for ListS3 {
    const INFO: Info = Info::new("ListS3", ROUTES)
        .listed(Category::Cloud, "aws amazon minio bucket watch poll objects")
        .may_use(Aws::NAME)
        .scheduled(Span::seconds(60))
        .experimental()
        .writes(&[attr::FILENAME, BUCKET, ETAG, LENGTH, MODIFIED, CLASS])
        .examples(&[rejected("a URL in place of a name", "bucket: s3://archive/in", "not the name of a bucket")]);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        bucket::check_bucket(&self.bucket).map_err(|fault| Invalid::new("bucket", fault))?;
        Ok(Processor::source(Lister {
            account: Account::of(build, self.service.as_deref())?,
            quota: Quota::new(self.limit),
            turn: build.shared.get_or_make(&format!("ListS3 {}/{}", build.flow, build.name), Default::default),
            settings: self,
            is_due: AtomicBool::new(false),
        }))
    }
}

impl Source for Lister {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let _turn = self.turn.lock().await;
            let watch = async {
                loop {
                    if !self.is_due.load(Relaxed) {
                        intake.tick().await;
                    }
                    self.is_due.store(true, Relaxed);
                    self.list(&*intake).await?;
                    self.is_due.store(false, Relaxed);
                }
            };
            intake.stopping().run_until_cancelled(watch).await.unwrap_or(Ok(()))
        })
    }
}

impl Lister {
    async fn list(&self, intake: &dyn Intake) -> Result<(), Fault> {
        let ListS3 { bucket, prefix, recurse, .. } = &self.settings;
        let object = Object { account: &self.account, bucket: bucket.into(), key: "".into(), setting: None };
        let scope = format!("{bucket} {prefix:?} {recurse} ");
        let (mut marks, mut token) = (Marks::start(intake, &scope)?, None::<String>);
        while self.quota.left() > 0 {
            intake.room().await;
            intake.keep_awake();
            let mut query = vec![("list-type", "2"), ("encoding-type", "url"), ("prefix", prefix)];
            query.extend((!recurse).then_some(("delimiter", "/")));
            query.extend(token.as_deref().map(|token| ("continuation-token", token)));
            let reply = object.send(Method::GET, &query, &HeaderMap::new(), &Payload::empty()).await?;
            token = self.read_page(&bucket::text(reply).await?, &mut marks)?;
            marks.commit()?;
            if token.is_none() && self.quota.left() > 0 {
                return marks.finish();
            }
        }
        Ok(())
    }

    /// Gives the token of the next page.
    fn read_page(&self, page: &str, marks: &mut Marks) -> Result<Option<String>, Fault> {
        let document = xml::parse(page)?;
        let root = document.root_element();
        let is_encoded = xml::text(root, "EncodingType") == Some("url");
        for entry in xml::all(root, "Contents").take_while(|_| self.quota.left() > 0) {
            let key = match xml::required(entry, "Key")? {
                key if is_encoded => percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned(),
                key => key.to_owned(),
            };
            let etag = xml::text(entry, "ETag").unwrap_or_default().trim_matches('"');
            let modified: Timestamp = xml::required(entry, "LastModified")?.parse().map_err(Fault::unavailable)?;
            let modified = modified.as_millisecond().to_string();
            if marks.see(&key, format!("{etag} {modified}"))? {
                self.quota.take(1);
                let file = FlowFile::new("").with(attr::FILENAME, key).with(BUCKET, &self.settings.bucket);
                let file = file.with(ETAG, etag).with(MODIFIED, modified).with(LENGTH, xml::required(entry, "Size")?);
                marks.files.push(file.with(CLASS, xml::text(entry, "StorageClass").unwrap_or("STANDARD")));
            }
        }
        let is_truncated = xml::required(root, "IsTruncated")? == "true";
        is_truncated.then(|| xml::required(root, "NextContinuationToken").map(String::from)).transpose()
    }
}
