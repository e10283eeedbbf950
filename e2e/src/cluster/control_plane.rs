//! etcd, the API server and the controller manager. There is no kubelet, so no pod ever runs.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::OnceLock,
};

use anyhow::{Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{Client, Config, config::Kubeconfig};
use serde_json::json;

use super::WEBHOOK_PORT;
use crate::{Launch, Process, TestCa, free_address, ports, scratch_dir, tools};

const KUBERNETES: &str = "1.34";
const PACKAGES: &[&str] = &["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"];

pub(super) struct Binaries {
    etcd: PathBuf,
    api_server: PathBuf,
    controller_manager: PathBuf,
    pub(super) kubectl: PathBuf,
}

/// The user's own programs where they are of the tested version, and pinned ones for the rest.
pub(super) fn binaries() -> Result<&'static Binaries> {
    static FOUND: OnceLock<Result<Binaries>> = OnceLock::new();
    let locate = |name: &str, args: &[&str], wanted: &str| {
        // A dispatcher picks, and may download, another kubectl for each cluster.
        let fits = |version: &str| version.contains(wanted) && !version.contains("dispatcher");
        tools::find(name, args, fits)
            .map_or_else(|| anyhow::Ok(tools::conda(PACKAGES)?.join(name)), Ok)
    };
    let found = FOUND.get_or_init(|| {
        let version = format!("v{KUBERNETES}.");
        Ok(Binaries {
            etcd: locate("etcd", &["--help"], "--unsafe-no-fsync")?,
            api_server: locate("kube-apiserver", &["--version"], &version)?,
            controller_manager: locate("kube-controller-manager", &["--version"], &version)?,
            kubectl: locate("kubectl", &["version", "--client"], &version)?,
        })
    });
    found.as_ref().map_err(|error| anyhow!("{error:#}"))
}

pub(super) struct ControlPlane {
    _controller_manager: Process,
    pub(super) api_server: Process,
    _etcd: Process,
    pub(super) etcd_address: SocketAddr,
    pub(super) access: Access,
}

/// How to reach the API server.
pub(super) struct Access {
    pub(super) address: SocketAddr,
    pub(super) ca: TestCa,
    /// A cluster admin's.
    pub(super) kubeconfig: PathBuf,
}

impl ControlPlane {
    pub(super) async fn start() -> Result<Self> {
        let binaries = binaries()?;
        let (etcd, etcd_address) = start_etcd(binaries).await?;
        let (api_server, access) = start_api_server(binaries, etcd_address)?;
        wait_until_ready(&api_server, &access.client().await?).await?;
        let controller_manager =
            start_controllers(&access, "clusterrole-aggregation,namespace,garbagecollector")?;
        Ok(Self {
            _controller_manager: controller_manager,
            api_server,
            _etcd: etcd,
            etcd_address,
            access,
        })
    }
}

/// A controller manager that runs only these controllers.
pub(super) fn start_controllers(access: &Access, controllers: &str) -> Result<Process> {
    Launch::new("controller-manager", &binaries()?.controller_manager)
        .flag("kubeconfig", &access.kubeconfig)
        .flag("controllers", controllers)
        .args(["--secure-port=0", "--leader-elect=false", "--kube-api-qps=200"])
        .spawn()
}

async fn start_etcd(binaries: &Binaries) -> Result<(Process, SocketAddr)> {
    let address = free_address()?;
    let (url, peer_url) = (format!("http://{address}"), format!("http://{}", free_address()?));
    let etcd = Launch::new("etcd", &binaries.etcd)
        .flag("data-dir", scratch_dir("etcd-data")?)
        .flag("listen-client-urls", &url)
        .flag("advertise-client-urls", &url)
        .flag("listen-peer-urls", &peer_url)
        .flag("initial-advertise-peer-urls", &peer_url)
        .flag("initial-cluster", format!("default={peer_url}"))
        // Room for the benchmark's 100,000 objects.
        .flag("quota-backend-bytes", (8_u64 << 30).to_string())
        .arg("--unsafe-no-fsync")
        .spawn()?;
    etcd.wait_for_port(address).await?;
    Ok((etcd, address))
}

fn start_api_server(binaries: &Binaries, etcd: SocketAddr) -> Result<(Process, Access)> {
    let (address, ca) = (free_address()?, TestCa::new()?);
    let (serving, signing) = (ca.issue_loopback()?, ca.issue(&["service-accounts"])?);
    let token: String = std::iter::repeat_with(fastrand::alphanumeric).take(32).collect();
    let tokens = scratch_dir("tokens")?.join("tokens.csv");
    fs::write(&tokens, format!("{token},admin,admin,system:masters\n"))?;
    // With Services on loopback, the webhook binds its cluster IP and the manifests need no edit.
    let range = || Ipv4Addr::new(127, fastrand::u8(96..250), fastrand::u8(..), 0);
    let range = ports::claim(|| (range(), WEBHOOK_PORT).into())?.ip();

    let api_server = Launch::new("kube-apiserver", &binaries.api_server)
        .flag("etcd-servers", format!("http://{etcd}"))
        .flag("secure-port", address.port().to_string())
        .flag("service-cluster-ip-range", format!("{range}/24"))
        .flag("tls-cert-file", serving.cert_path())
        .flag("tls-private-key-file", serving.key_path())
        .flag("token-auth-file", tokens)
        .flag("service-account-issuer", format!("https://{address}"))
        .flag("service-account-key-file", signing.cert_path())
        .flag("service-account-signing-key-file", signing.key_path())
        .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"])
        .args(["--endpoint-reconciler-type=none", "--authorization-mode=RBAC"])
        // No controller makes the `default` account, without which it would refuse every pod.
        .arg("--disable-admission-plugins=ServiceAccount")
        .spawn()?;
    let kubeconfig = write_kubeconfig(&format!("https://{address}"), &ca, &token)?;
    Ok((api_server, Access { address, ca, kubeconfig }))
}

pub(super) async fn wait_until_ready(api_server: &Process, client: &Client) -> Result<()> {
    let ready = || async {
        client.request_text(http::Request::get("/readyz").body(Vec::new())?).await?;
        Ok(())
    };
    api_server.wait_until("the API server", ready).await
}

impl Access {
    /// An admin's client, tied to the current runtime.
    pub(super) async fn client(&self) -> Result<Client> {
        let kubeconfig = Kubeconfig::read_from(&self.kubeconfig)?;
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?;
        config.proxy_url = None;
        Ok(config.try_into()?)
    }
}

pub(super) fn write_kubeconfig(server: &str, ca: &TestCa, token: &str) -> Result<PathBuf> {
    let ca = BASE64_STANDARD.encode(&ca.pem);
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "kollect",
        "contexts": [{"name": "kollect", "context": {"cluster": "kollect", "user": "kollect"}}],
        "clusters": [{"name": "kollect", "cluster": {"server": server, "certificate-authority-data": ca}}],
        "users": [{"name": "kollect", "user": {"token": token}}],
    });
    let path = scratch_dir("kubeconfig")?.join("config");
    fs::write(&path, config.to_string())?;
    Ok(path)
}
