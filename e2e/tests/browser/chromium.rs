//! Headless Chromium, through chromedriver on loopback.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use lsmos_e2e::{Process, agent, free_port, wait_for};
use serde_json::{Value, json};
use ureq::tls::TlsConfig;

pub struct Chromium {
    session: String,
    _driver: Process,
}

fn post(url: &str, body: Value) -> Result<Value> {
    let mut response = agent(TlsConfig::builder(), false).post(url).send(body.to_string())?;
    let mut reply: Value =
        serde_json::from_slice(&response.body_mut().with_config().read_to_vec()?)?;
    ensure!(response.status().is_success(), "{}", reply["value"]["message"]);
    Ok(reply["value"].take())
}

impl Chromium {
    pub fn start(folder: &Path) -> Result<Self> {
        let port = free_port()?;
        let driver =
            Process::start(Command::new("chromedriver").arg(format!("--port={port}")), folder)?;
        wait_for("chromedriver", || Ok(std::net::TcpStream::connect(("127.0.0.1", port)).ok()))?;
        // The sandbox refuses to run as root. No name resolves, so the browser reaches no host.
        let arguments = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--hide-scrollbars",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ];
        let wanted = json!({"goog:chromeOptions": {"args": arguments}, "goog:loggingPrefs": {"browser": "ALL"}});
        let url = format!("http://127.0.0.1:{port}/session");
        let id = post(&url, json!({"capabilities": {"alwaysMatch": wanted}}))?["sessionId"].take();
        Ok(Self {
            session: format!("{url}/{}", id.as_str().context("no session")?),
            _driver: driver,
        })
    }

    fn call(&self, path: &str, body: Value) -> Result<Value> {
        post(&format!("{}/{path}", self.session), body)
    }

    fn devtools(&self, command: &str, parameters: Value) -> Result<Value> {
        self.call("goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    pub fn open(&self, page: &Path, width: u32, scheme: &str) -> Result<()> {
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        )?;
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen)?;
        self.call("url", json!({"url": format!("file://{}", page.display())})).map(drop)
    }

    pub fn evaluate(&self, expression: &str) -> Result<Value> {
        self.call("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// What the page has logged, such as a fetch that its policy refused.
    pub fn console(&self) -> Result<Value> {
        self.call("se/log", json!({"type": "browser"}))
    }

    /// Of the whole page, as PNG.
    pub fn screenshot(&self) -> Result<Vec<u8>> {
        let shot =
            self.devtools("Page.captureScreenshot", json!({"captureBeyondViewport": true}))?;
        Ok(BASE64_STANDARD.decode(shot["data"].as_str().context("no picture")?)?)
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // Killing the driver alone would leave the browser running.
        let _ = agent(TlsConfig::builder(), false).delete(&self.session).call();
    }
}
