//! Who can reach the extender's verbs, and what a bad client can do to it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use lsmos_e2e::{agent, free_port};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::*;

/// Writes a new authority, and a certificate from it for the server and for a client.
fn issue(folder: &Path) -> Result<()> {
    let mut authority = CertificateParams::new([])?;
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    std::fs::write(folder.join("ca.crt"), authority.pem())?;
    for name in ["server", "client"] {
        let key = KeyPair::generate()?;
        let certificate =
            CertificateParams::new(["127.0.0.1".into()])?.signed_by(&key, &authority)?;
        std::fs::write(folder.join(format!("{name}.crt")), certificate.pem())?;
        std::fs::write(folder.join(format!("{name}.key")), key.serialize_pem())?;
    }
    Ok(())
}

#[test]
fn beyond_loopback_it_refuses_to_start_without_client_certificates() -> Result<()> {
    let refusal = |arguments: &[&str]| {
        let mut command = lsmos_command()?;
        command.env("KUBECONFIG", "missing").arg("extender").args(arguments);
        anyhow::Ok(output_of(&mut command).unwrap_err().to_string())
    };
    for address in [":10271", "0.0.0.0:10271", "192.0.2.1:10271"] {
        assert!(refusal(&["--listen", address])?.contains("/bind can place any pod"));
    }
    assert!(refusal(&["--tls-cert=a", "--tls-key=b"])?.contains("--client-ca"));
    assert!(refusal(&["--tls-cert=a", "--tls-key=b", "--client-ca=c"])?.contains("cannot read c"));
    Ok(())
}

#[test]
fn with_tls_only_a_client_with_a_current_certificate_reaches_the_verbs() -> Result<()> {
    let plane = cluster(&[nodes(2), vec![pod("web", "1", "1Gi")]].concat())?;
    let file = |name: &str| plane.folder().join(name).display().to_string();
    issue(plane.folder())?;
    let address = format!("127.0.0.1:{}", free_port()?);
    let [ca, cert, key] = ["ca.crt", "server.crt", "server.key"].map(file);
    let tls = ["--listen", &address, "--client-ca", &ca, "--tls-cert", &cert, "--tls-key", &key];
    let account = plane.account("extender")?;
    let lsmos = Lsmos::launch(&plane, &account, "extender", "--metrics-listen", &tls)?.ready()?;
    for verb in ["/filter", "/prioritize", "/preempt", "/bind"] {
        assert_eq!(lsmos.post(verb, "")?.0, 404);
    }

    let tls = json!({"caFile": ca, "certFile": file("client.crt"), "keyFile": file("client.key")});
    let settings = json!({"urlPrefix": format!("https://{address}"), "tlsConfig": tls});
    let _driver = extender::drive(&plane, &lsmos, settings)?;
    plane.api.node_of("web")?;

    let read = |name| std::fs::read(file(name));
    let client = || {
        let chain = [Certificate::from_pem(&read("client.crt")?)?];
        anyhow::Ok(ClientCert::new_with_certs(&chain, PrivateKey::from_pem(&read("client.key")?)?))
    };
    let is_admitted = |client: Option<ClientCert>| {
        let roots = RootCerts::new_with_certs(&[Certificate::from_pem(&read("ca.crt")?)?]);
        let agent = agent(TlsConfig::builder().root_certs(roots).client_cert(client), false);
        anyhow::Ok(agent.get(format!("https://{address}/healthz")).call().is_ok())
    };
    let old = client()?;
    assert!(is_admitted(Some(old.clone()))? && !is_admitted(None)?);
    issue(plane.folder())?;
    assert!(is_admitted(Some(client()?))? && !is_admitted(Some(old))?);
    Ok(())
}

/// Sends these bytes and no more, and returns all that comes back until the connection is closed.
fn exchange(lsmos: &Lsmos, bytes: &str) -> Result<String> {
    let (mut stream, mut reply) = (TcpStream::connect(&lsmos.address)?, String::new());
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60)))?;
    stream.write_all(bytes.as_bytes())?;
    stream.read_to_string(&mut reply)?;
    Ok(reply)
}

#[test]
fn malformed_oversized_and_stalled_requests_harm_nothing() -> Result<()> {
    let plane = cluster(&nodes(2))?;
    let lsmos = Lsmos::start_extender(&plane, &[])?;
    let deep = format!(r#"{{"Pod":{},"NodeNames":[]}}"#, "[".repeat(100_000));
    let many = json!({"Pod": {}, "NodeNames": vec![""; 500_001]}).to_string();
    let victims: Value = (0..500_001).map(|nth| (nth.to_string(), json!({"Pods": []}))).collect();
    let victims = json!({"NodeNameToMetaVictims": victims}).to_string();
    for (verb, body, cause) in [
        ("/preempt", &*victims, "over 500000 nodes"),
        ("/filter", "", "EOF"),
        ("/filter", r#"{"NodeNames":[]}"#, "missing field `Pod`"),
        ("/filter", r#"{"Pod":null,"NodeNames":[]}"#, "Pod is not an object"),
        ("/filter", r#"{"Pod":{}}"#, "neither NodeNames nor Nodes"),
        ("/filter", &deep, "line 1 column"),
        ("/filter", &many, "over 500000 nodes"),
        ("/prioritize", r#"{"Pod":{},"Nodes":{"items":[{}]}}"#, "Nodes.items[0]"),
        ("/preempt", r#"{"NodeNameToVictims":{"a":{"Pods":[{}]}}}"#, "a victim has no UID"),
        ("/bind", r#"{"PodName":"p","PodNamespace":"n","PodUID":"","Node":"a"}"#, "PodUID"),
    ] {
        let (status, why) = lsmos.post(verb, body)?;
        assert!(status == 400 && why.contains(cause), "{status} {why}");
    }
    assert_eq!((lsmos.get("/bind")?.0, lsmos.post("/other", "{}")?.0), (405, 404));

    let head = "POST /bind HTTP/1.1\r\nhost: lsmos\r\n";
    let whole = "GET /healthz HTTP/1.1\r\nhost: lsmos\r\n\r\n";
    let cases = [
        (format!("{head}content-length: 268435457\r\n\r\n"), "HTTP/1.1 413"),
        (format!("{head}origin: https://example.com\r\nconnection: close\r\n\r\n"), "HTTP/1.1 403"),
        ("not HTTP\r\n\r\n".into(), "HTTP/1.1 400"),
        (String::new(), ""),
        (head.into(), ""),
        (format!("{head}content-length: 200000000\r\n\r\n{{"), ""),
        (format!("{whole}{head}content-length: 9\r\n\r\n"), "HTTP/1.1 200"),
    ];
    let good = json!({"Pod": pod("web", "1", "1Gi"), "NodeNames": ["n0"]}).to_string();
    std::thread::scope(|scope| {
        let clients = cases.each_ref().map(|(bytes, _)| scope.spawn(|| exchange(&lsmos, bytes)));
        assert_eq!(lsmos.post("/filter", &good)?.0, 200);
        for (client, (bytes, start)) in clients.into_iter().zip(&cases) {
            let reply = client.join().expect("no panic")?;
            assert_eq!(reply.get(..12).unwrap_or_default(), *start, "{bytes}");
        }
        anyhow::Ok(())
    })?;

    // 5,000 nodes as heavy as real ones.
    let heavy = |node: Value| node.annotated("padding", &"x".repeat(20_000)).to_string();
    let items: Vec<_> = nodes(5000).into_iter().map(heavy).collect();
    let body = format!(r#"{{"Pod":{{}},"Nodes":{{"items":[{}]}}}}"#, items.join(","));
    assert_eq!(lsmos.post("/prioritize", &body)?, (200, r#"[{"Host":"n0","Score":10}]"#.into()));
    Ok(())
}

#[test]
fn an_answer_that_is_never_read_is_dropped() -> Result<()> {
    let plane = ControlPlane::start()?;
    let lsmos = Lsmos::start_extender(&plane, &[])?;
    // A node that lsmos has not seen comes back whole, and this one is more than a socket buffers.
    let unseen = node("unseen", "1", "1Gi").annotated("padding", &"x".repeat(40 << 20));
    let body = json!({"Pod": {}, "Nodes": {"items": [unseen]}}).to_string();
    let mut stream = TcpStream::connect(&lsmos.address)?;
    write!(stream, "POST /filter HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
    stream.peek(&mut [0])?;
    // Each of these lasts as long as lsmos's patience.
    for _ in 0..2 {
        exchange(&lsmos, "")?;
    }
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60)))?;
    assert!(stream.read_to_end(&mut Vec::new())? < 40 << 20);
    Ok(())
}
