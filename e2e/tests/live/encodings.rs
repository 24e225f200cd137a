//! The API server's protobuf against its JSON, on objects that set every field that lsmos reads.

use lsmos::k8s::api::{Access, Api, Freshness};
use lsmos::k8s::wire::{self, Encoding, Object};

use super::*;

const EVERYTHING: &str = include_str!("everything.yaml");

fn from_json<T: Object>(objects: Vec<Value>) -> Result<String> {
    let read =
        |object: &Value| Encoding::Json.decode_or_outline::<T>(object.to_string().as_bytes());
    Ok(format!("{:#?}", objects.iter().map(read).collect::<Result<Vec<T>, _>>()?))
}

#[test]
fn both_encodings_give_the_same_pods_and_nodes() -> Result<()> {
    let plane = ControlPlane::start()?;
    plane.apply(EVERYTHING)?;
    let status = json!({
        "reason": "Reason",
        "nominatedNodeName": "nominated",
        "startTime": "2001-02-03T04:05:06Z",
        "conditions": [{
            "type": "Kind", "status": "False", "reason": "Why", "message": "Message",
            "observedGeneration": 1, "lastTransitionTime": "2002-03-04T05:06:07Z",
        }],
        "containerStatuses": [{"name": "app", "allocatedResources": {"cpu": "7"}, "state": {"terminated": {"exitCode": 0, "finishedAt": "2003-04-05T06:07:08Z"}}}],
        "initContainerStatuses": [{"name": "sidecar", "resources": {"requests": {"cpu": "8"}}}],
    });
    plane.api.patch(&(pod_path("pending") + "/status"), &json!({"status": status}))?;
    plane.api.delete_gracefully(&pod_path("leaving"))?;

    let access = Access { kubeconfig: Some(plane.kubeconfig()), context: None };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let read = runtime.block_on(async {
        anyhow::Ok(Api::connect(&access).await?.snapshot(Freshness::Current).await?)
    })?;
    assert_eq!((read.pods.len(), read.nodes.len()), (2, 1));
    assert!(read.pods.iter().all(|pod| pod.unreadable.is_none()));
    assert_eq!(format!("{:#?}", read.pods), from_json::<wire::Pod>(plane.api.pods()?)?);
    let nodes = plane.api.list("/api/v1/nodes")?;
    assert_eq!(format!("{:#?}", read.nodes), from_json::<wire::Node>(nodes)?);
    Ok(())
}
