//! A real MinIO, for the types s3 and gcs.

use std::{collections::BTreeMap, fs, net::SocketAddr, sync::Arc};

use anyhow::Result;
use async_trait::async_trait;
use aws_sdk_s3::{
    Client,
    config::{
        BehaviorVersion, Credentials, Region, RequestChecksumCalculation, retry::RetryConfig,
    },
};
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::{
    Backend, Launch, Place, Process, Proxy, TestCa, free_address, password, scratch_dir, tools,
    unique,
};

/// The id of the one access key.
pub const ACCESS_KEY: &str = "kollect";

/// A server on loopback that demands TLS.
pub struct Minio {
    /// Where it listens.
    pub address: SocketAddr,
    /// The authority that signed its certificate, which names only `127.0.0.1`.
    pub ca: TestCa,
    /// The secret of [`ACCESS_KEY`].
    pub secret_key: String,
    process: Process,
}

impl Minio {
    /// The server that tests share. Do not restart it.
    pub async fn shared() -> Result<Arc<Self>> {
        static SHARED: OnceCell<Arc<Minio>> = OnceCell::const_new();
        SHARED.get_or_try_init(Self::start).await.cloned()
    }

    /// A server of the caller's own.
    pub async fn start() -> Result<Arc<Self>> {
        let bin = tools::conda(&["minio-server=2025.01.20.14.49.07"])?;
        let (address, ca, dir) = (free_address()?, TestCa::new()?, scratch_dir("minio")?);
        let (secret_key, identity) = (password(), ca.issue(&["127.0.0.1"])?);
        fs::write(dir.join("public.crt"), identity.cert)?;
        fs::write(dir.join("private.key"), identity.key)?;
        let process = Launch::new("minio", bin.join("minio"))
            .args(["server", "--quiet"])
            .flag("address", address.to_string())
            .flag("certs-dir", &dir)
            .arg(dir.join("data"))
            .env("HOME", &dir)
            .env("MINIO_ROOT_USER", ACCESS_KEY)
            .env("MINIO_ROOT_PASSWORD", &secret_key)
            .env("MINIO_BROWSER", "off")
            .env("MINIO_UPDATE", "off")
            // With a key, a bucket can be set to encrypt. This one is 32 zero bytes.
            .env("MINIO_KMS_SECRET_KEY", format!("test:{}=", "A".repeat(43)))
            .spawn()?;
        let server = Self { address, ca, secret_key, process };
        server.wait_until_ready().await?;
        Ok(Arc::new(server))
    }

    /// A client of its own for each caller, since connections die with their test's runtime.
    fn client(&self) -> Result<Client> {
        let trust = TrustStore::empty().with_pem_certificate(self.ca.pem.as_bytes());
        let transport = aws_smithy_http_client::Builder::new()
            .tls_provider(Provider::Rustls(CryptoMode::Ring))
            .tls_context(TlsContext::builder().with_trust_store(trust).build()?)
            .build_https();
        let settings = aws_sdk_s3::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .http_client(transport)
            .endpoint_url(format!("https://{}", self.address))
            .force_path_style(true)
            .region(Region::new("us-east-1"))
            .retry_config(RetryConfig::disabled())
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .credentials_provider(Credentials::new(ACCESS_KEY, &self.secret_key, None, None, ""));
        Ok(Client::from_conf(settings.build()))
    }

    async fn wait_until_ready(&self) -> Result<()> {
        let client = self.client()?;
        let ready = || async { Ok(client.list_buckets().send().await.map(drop)?) };
        self.process.wait_until("MinIO to list its buckets", ready).await
    }
}

/// A new bucket behind a proxy. Sinks write below [`Bucket::PREFIX`].
pub struct Bucket {
    /// The server.
    pub server: Arc<Minio>,
    /// A client that goes past the proxy.
    pub client: Client,
    /// The bucket's name.
    pub name: String,
    r#type: String,
    layout: String,
    proxy: Proxy,
}

impl Bucket {
    /// What stands before the path of every file.
    pub const PREFIX: &str = "fleet/";

    /// For a sink of the type `s3` or `gcs` with a layout, on a server of its own.
    pub async fn start(r#type: &str, layout: &str) -> Result<Self> {
        Self::on(Minio::start().await?, r#type, layout).await
    }

    /// The same on a given server.
    pub async fn on(server: Arc<Minio>, r#type: &str, layout: &str) -> Result<Self> {
        let (client, name) = (server.client()?, unique("bucket"));
        client.create_bucket().bucket(&name).send().await?;
        let proxy = Proxy::start(server.address)?;
        Ok(Self { server, client, name, r#type: r#type.into(), layout: layout.into(), proxy })
    }

    /// The path of every object, and when it was last written.
    pub async fn list(&self) -> Result<BTreeMap<String, String>> {
        let list = self.client.list_objects_v2().bucket(&self.name).prefix(Self::PREFIX);
        let pages: Vec<_> = list.into_paginator().send().try_collect().await?;
        let objects = pages.iter().flat_map(|page| page.contents()).filter_map(|object| {
            let path = object.key()?.strip_prefix(Self::PREFIX)?;
            Some((path.into(), object.last_modified()?.to_string()))
        });
        Ok(objects.collect())
    }

    /// An object's bytes.
    pub async fn get(&self, path: &str) -> Result<Vec<u8>> {
        let get = self.client.get_object().bucket(&self.name).key([Self::PREFIX, path].concat());
        Ok(get.send().await?.body.collect().await?.to_vec())
    }

    /// Writes an object, or deletes it, as somebody else would.
    pub async fn set(&self, path: &str, content: Option<&str>) -> Result<()> {
        let key = [Self::PREFIX, path].concat();
        if let Some(content) = content {
            let put = self.client.put_object().bucket(&self.name).key(key);
            put.body(content.as_bytes().to_vec().into()).send().await?;
        } else {
            self.client.delete_object().bucket(&self.name).key(key).send().await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Backend for Bucket {
    fn spec(&self) -> Value {
        let endpoint = format!("https://{}/{}/{}", self.proxy.address(), self.name, Self::PREFIX);
        json!({"type": self.r#type, "endpoint": endpoint, "layout": {"mode": self.layout}})
    }

    fn ca(&self) -> &str {
        &self.server.ca.pem
    }

    fn password(&self) -> &str {
        &self.server.secret_key
    }

    fn secret(&self, password: &str) -> BTreeMap<String, String> {
        let pairs = [("accessKeyID", ACCESS_KEY), ("secretAccessKey", password)];
        pairs.map(|(key, value)| (key.into(), value.into())).into()
    }

    fn proxy(&self) -> &Proxy {
        &self.proxy
    }

    async fn restart(&self) -> Result<()> {
        self.server.process.restart()?;
        self.server.wait_until_ready().await
    }

    async fn rows(&self, place: &Place) -> Result<Vec<Value>> {
        let mut files = Vec::new();
        for path in self.list().await?.into_keys().filter(|path| place.owns(path)) {
            let text = String::from_utf8(self.get(&path).await?)?;
            files.push((path, text));
        }
        place.rows_in(files)
    }

    async fn is_cleared(&self, place: &Place) -> Result<bool> {
        Ok(!self.list().await?.keys().any(|path| place.owns(path)))
    }
}
