//! Lists a kind of object, and then follows its changes.
//!
//! kube's watcher speaks only JSON, and resumes after a failure without saying when it has caught
//! up. This one starts over with a new list, which does.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use compact_str::format_compact;
use futures_util::stream::{self, BoxStream, StreamExt};
use kube::Resource;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::pages::Page;
use super::{Api, Call, DEADLINE, Failure, replies};
use crate::k8s::wire::Object;
use crate::model::Text;

const PAGE_SIZE: &str = "1000";
/// The API server ends each watch after this long, and we ask for the next. One that stalls without
/// closing is known only by its failing to end.
const WATCH_TIME: Duration = Duration::from_secs(20);
/// For those that no decision waits for, and that may have to start over when they end.
const LAGGING_WATCH_TIME: Duration = Duration::from_secs(290);
const LATENESS: Duration = Duration::from_secs(10);

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// After this long without a failure, the next pause is the first again.
const RECOVERY: Duration = Duration::from_secs(60);

/// Where a list comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    /// In pages, with every write that came before it.
    Current,
    /// If it is longer than a page, in one piece from the server's cache, which is several times faster.
    /// It may lack the latest writes, which the watch then brings, but is never older than what we have seen.
    Cached,
}

pub enum Update<T> {
    /// A full list follows. Whatever it leaves out is gone.
    Listing,
    Put(T),
    Gone(T),
    Listed(Freshness),
    /// What we know is stale until the next list, which will be tried shortly.
    Failed(Failure),
}

impl<T> Update<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Update<U> {
        match self {
            Self::Listing => Update::Listing,
            Self::Put(object) => Update::Put(convert(object)),
            Self::Gone(object) => Update::Gone(convert(object)),
            Self::Listed(freshness) => Update::Listed(freshness),
            Self::Failed(failure) => Update::Failed(failure),
        }
    }
}

impl Api {
    /// Never ends.
    pub fn watch<T: Object>(&self) -> BoxStream<'static, Update<T>> {
        self.watcher(Scope::all::<T>()).updates()
    }

    /// For a kind with very many objects. Every list after the `first` is cached.
    pub fn watch_many<T: Object>(&self, first: Freshness) -> BoxStream<'static, Update<T>> {
        Watcher { wanted: first, usual: Freshness::Cached, ..self.watcher(Scope::all::<T>()) }
            .updates()
    }

    /// The one object of this name or, with no namespace, one in each.
    pub fn watch_named<T: Object>(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> BoxStream<'static, Update<T>> {
        let selector = Some(format_compact!("metadata.name={name}"));
        self.watcher(Scope { namespace: namespace.map(Text::from), selector }).updates()
    }

    /// With another field selector than its usual one, and straight from the cache: etcd may read
    /// every object to fill even one page.
    pub fn watch_in<T: Object>(
        &self,
        namespace: &str,
        selector: &str,
    ) -> BoxStream<'static, Update<T>> {
        let scope = Scope { namespace: Some(namespace.into()), selector: Some(selector.into()) };
        Watcher { stage: Stage::AskingCache, ..self.watcher(scope) }.updates()
    }

    fn watcher(&self, scope: Scope) -> Watcher {
        Watcher {
            api: self.clone(),
            scope,
            stage: Stage::Starting,
            wanted: Freshness::Current,
            usual: Freshness::Current,
            version: "0".into(),
            pause: FIRST_PAUSE,
            began: Instant::now(),
        }
    }
}

fn watch_time<T: Object>() -> Duration {
    if T::MAY_LAG { LAGGING_WATCH_TIME } else { WATCH_TIME }
}

struct Scope {
    namespace: Option<Text>,
    selector: Option<Text>,
}

impl Scope {
    fn all<T: Object>() -> Self {
        Self { namespace: None, selector: T::FIELD_SELECTOR.map(Text::from) }
    }

    /// A call for the collection, with `query` added to its field selector.
    fn collection<T: Object>(&self, verb: &str, query: &[(&str, &str)]) -> Call {
        let mut pairs = form_urlencoded::Serializer::new(String::new());
        pairs
            .extend_pairs(query)
            .extend_pairs(self.selector.as_ref().map(|it| ("fieldSelector", it)));
        let path =
            format!("{}?{}", T::Full::url_path(&(), self.namespace.as_deref()), pairs.finish());
        Call::get(format!("{verb} {}", T::Full::plural(&())), path).answered_as::<T>()
    }
}

struct Watcher {
    api: Api,
    scope: Scope,
    stage: Stage,
    /// Of the next list, and of those after it.
    wanted: Freshness,
    usual: Freshness,
    /// Where the next watch starts.
    version: Text,
    pause: Duration,
    began: Instant,
}

enum Stage {
    Starting,
    /// Has this continue token, which is empty for the first page.
    Fetching(String),
    AskingCache,
    Listing(Page, Freshness),
    Connecting,
    Watching {
        frames: BoxStream<'static, io::Result<Bytes>>,
        since: Instant,
    },
    Resting,
}

impl Watcher {
    fn updates<T: Object>(self) -> BoxStream<'static, Update<T>> {
        let next = async |mut watcher: Self| loop {
            match (watcher.step().await, &watcher.stage) {
                (Ok(None), _) => {}
                (Ok(Some(update)), _) => return Some((update, watcher)),
                // The cache may be behind, or the list too long for the minute that the server allows.
                (Err(failure), Stage::AskingCache | Stage::Listing(_, Freshness::Cached)) => {
                    tracing::info!("{failure}; listing in pages instead");
                    (watcher.stage, watcher.wanted) = (Stage::Starting, Freshness::Current);
                }
                (Err(failure), _) => {
                    watcher.stage = Stage::Resting;
                    return Some((Update::Failed(failure), watcher));
                }
            }
        };
        stream::unfold(self, next).boxed()
    }

    async fn step<T: Object>(&mut self) -> Result<Option<Update<T>>, Failure> {
        let (next, update) = match &mut self.stage {
            Stage::Starting if T::MAY_LAG => {
                self.version = "0".into();
                (Stage::Connecting, None)
            }
            Stage::Starting => (Stage::Fetching(String::new()), Some(Update::Listing)),
            Stage::Fetching(token) => {
                let token = std::mem::take(token);
                let page = self.list::<T>(&[("limit", PAGE_SIZE), ("continue", &token)]).await?;
                match self.wanted == Freshness::Cached && !page.metadata.r#continue.is_empty() {
                    true => (Stage::AskingCache, None),
                    false => (Stage::Listing(page, Freshness::Current), None),
                }
            }
            Stage::AskingCache => {
                let version = self.version.clone();
                let query =
                    [("resourceVersion", &*version), ("resourceVersionMatch", "NotOlderThan")];
                (Stage::Listing(self.list::<T>(&query).await?, Freshness::Cached), None)
            }
            Stage::Listing(Page { metadata, items }, freshness) => {
                match next_by(Instant::now() + DEADLINE, items, &self.api).await? {
                    Some(item) => return Ok(Some(Update::Put(replies::item(&item)?))),
                    None if metadata.r#continue.is_empty() => {
                        (self.version, self.wanted) =
                            (metadata.resource_version.as_str().into(), self.usual);
                        (Stage::Connecting, Some(Update::Listed(*freshness)))
                    }
                    None => (Stage::Fetching(std::mem::take(&mut metadata.r#continue)), None),
                }
            }
            Stage::Connecting => {
                let body = self.api.open(&self.watch_call::<T>()).await?;
                let frames = replies::frames(T::ENCODING, body);
                (Stage::Watching { frames, since: Instant::now() }, None)
            }
            Stage::Watching { frames, since } => {
                match next_by(*since + watch_time::<T>() + LATENESS, frames, &self.api).await? {
                    Some(frame) => return self.on_event(frame),
                    None => {
                        // A server that ends every watch at once must not make us spin.
                        tokio::time::sleep_until(*since + FIRST_PAUSE).await;
                        (Stage::Connecting, None)
                    }
                }
            }
            Stage::Resting => {
                if self.began.elapsed() > RECOVERY {
                    self.pause = FIRST_PAUSE;
                }
                sleep(self.pause).await;
                (self.pause, self.began) = ((self.pause * 2).min(LONGEST_PAUSE), Instant::now());
                (Stage::Starting, None)
            }
        };
        self.stage = next;
        Ok(update)
    }

    async fn list<T: Object>(&mut self, query: &[(&str, &str)]) -> Result<Page, Failure> {
        let body = self.api.open(&self.scope.collection::<T>("list", query)).await?;
        let page = timeout(DEADLINE, Page::open(T::ENCODING, body)).await;
        page.map_err(|late| Failure::unreachable(&self.api.server, &late))?
            .map_err(Failure::garbled)
    }

    fn watch_call<T: Object>(&self) -> Call {
        let (version, seconds) = (self.version.as_str(), watch_time::<T>().as_secs().to_string());
        // From version 0, bookmarks would make it a streaming list, which an older etcd cannot serve.
        let bookmarks = if version == "0" { "false" } else { "true" };
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", bookmarks),
            ("resourceVersion", version),
            ("timeoutSeconds", &seconds),
        ];
        self.scope.collection::<T>("watch", &query)
    }

    fn on_event<T: Object>(&mut self, frame: Bytes) -> Result<Option<Update<T>>, Failure> {
        let (kind, body) = replies::event(T::ENCODING, frame).map_err(Failure::garbled)?;
        if kind == "ERROR" {
            return Err(Failure::refused(&format!("watch {}", T::Full::plural(&())), None, body));
        }
        let object: T = replies::object(body)?;
        self.version = object.meta().resource_version.clone();
        Ok(match kind.as_str() {
            "ADDED" | "MODIFIED" => Some(Update::Put(object)),
            "DELETED" => Some(Update::Gone(object)),
            _ => None,
        })
    }
}

async fn next_by(
    deadline: Instant,
    parts: &mut BoxStream<'static, io::Result<Bytes>>,
    api: &Api,
) -> Result<Option<Bytes>, Failure> {
    let part =
        timeout_at(deadline, parts.next()).await.unwrap_or_else(|late| Some(Err(late.into())));
    part.transpose().map_err(|error| Failure::unreachable(&api.server, &error))
}
