//! Google Cloud's accelerators, which its catalogue prices apart from their hosts.

pub const MODEL_KEY: &str = "cloud.google.com/gke-accelerator";
pub const COUNT_KEY: &str = "cloud.google.com/gke-accelerator-count";
/// A GPU that is shared is listed once for each client.
pub const CLIENTS_KEY: &str = "cloud.google.com/gke-max-shared-clients-per-gpu";

const FAMILIES: [(&str, &str); 8] = [
    ("a2-highgpu-", "A100"),
    ("a2-megagpu-", "A100"),
    ("a2-ultragpu-", "A100-80GB"),
    ("a3-highgpu-", "H100"),
    ("a3-edgegpu-", "H100"),
    ("a3-megagpu-", "H100-MEGA"),
    ("a3-ultragpu-", "H200"),
    ("a4-highgpu-", "B200"),
];

/// The catalogue's name for the accelerators that come with a machine type, and their count.
pub fn built_into(machine_type: &str) -> Option<(&'static str, f64)> {
    let machine_type = machine_type.to_lowercase();
    if let Some(cpus) = machine_type.strip_prefix("g2-standard-") {
        let count = match cpus {
            "24" => 2.0,
            "48" => 4.0,
            "96" => 8.0,
            _ => 1.0,
        };
        return Some(("L4", count));
    }
    FAMILIES.iter().find_map(|&(family, model)| {
        let (count, _) = machine_type.strip_prefix(family)?.split_once('g')?;
        Some((model, count.parse().ok()?))
    })
}

/// The catalogue's name for a value of [`MODEL_KEY`], such as `nvidia-tesla-t4`.
pub fn model_of(label: &str) -> &str {
    label.trim_start_matches("nvidia-").trim_start_matches("tesla-").trim_end_matches("-vws")
}
