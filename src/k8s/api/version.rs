//! Warns of a Kubernetes release that lsmos has not been tested on.

use std::ops::RangeInclusive;

use k8s_openapi::apimachinery::pkg::version::Info;

use super::{Api, Call};

/// Minor versions.
const TESTED: RangeInclusive<u32> = 31..=34;

impl Api {
    /// If the call fails, so will others, which say why.
    pub async fn warn_if_untested(self) {
        let reply = self.send(&Call::get("get /version", "/version".into())).await;
        let info = reply.ok().and_then(|body| serde_json::from_slice::<Info>(&body).ok());
        if let Some(Info { git_version, .. }) = info.filter(|it| !is_tested(&it.git_version)) {
            let (oldest, newest) = TESTED.into_inner();
            tracing::warn!(
                "this is Kubernetes {git_version}, and lsmos is tested on 1.{oldest} to 1.{newest}; \
                 in the extender mode, the cluster's own release checks the rules"
            );
        }
    }
}

fn is_tested(version: &str) -> bool {
    let minor = version.strip_prefix("v1.").and_then(|rest| rest.split('.').next()?.parse().ok());
    minor.is_some_and(|minor| TESTED.contains(&minor))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_provider_s_suffix_changes_nothing() {
        let versions =
            ["v1.30.9", "v1.31.0-gke.1", "v1.34.3-eks-113cf36", "v1.35.0+k3s1", "v2.33.0"];
        assert_eq!(versions.map(super::is_tested), [false, true, true, false, false]);
    }
}
