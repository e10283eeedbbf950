//! The S3 client of a sink: its credentials, its region and a guarded transport.

use std::env;

use aws_config::{
    default_provider::credentials::DefaultCredentialsChain, provider_config::ProviderConfig,
};
use aws_sdk_s3::{
    Client,
    config::{
        BehaviorVersion, Credentials, Region, RequestChecksumCalculation,
        ResponseChecksumValidation, SharedCredentialsProvider, StalledStreamProtectionConfig,
        retry::RetryConfig,
    },
    primitives::SdkBody,
};
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn},
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
};
use bytes::Bytes;
use http::{HeaderValue, Method, header::CONTENT_LENGTH};
use kollect_shared::{api::SinkType, destination::Bucket};

use super::{error::PEER, store::Store};
use crate::sinks::{self, SinkConfig, SinkError, error::invalid};

pub async fn store(config: &SinkConfig) -> Result<Store, SinkError> {
    let spec = &config.spec;
    let bucket = Bucket::parse(spec.r#type, spec.endpoint.as_deref().unwrap_or_default());
    let Bucket { server, name, prefix } = bucket.map_err(invalid("spec.endpoint"))?;
    let region = match spec.object_store.as_ref().and_then(|store| store.region.clone()) {
        Some(region) => Region::new(region),
        None if spec.r#type == SinkType::Gcs => Region::new("auto"),
        // The pod's region says nothing of a store that is not Amazon's.
        None => match env::var("AWS_REGION").ok().filter(|_| server.is_none()) {
            Some(region) => Region::new(region),
            None => Region::new("us-east-1"),
        },
    };
    let transport = Transport(sinks::http::client(config, server.as_ref())?);
    let mut settings = aws_sdk_s3::Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .credentials_provider(credentials(config, &region).await?)
        .region(region)
        .http_client(http_client_fn(move |_, _| SharedHttpConnector::new(transport.clone())))
        // One busy answer among thousands of row files should not fail the whole export.
        .retry_config(RetryConfig::standard())
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        // Several stores reject the SDK's own checksums, or keep them as part of the object.
        .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
        .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
    if let Some(server) = server {
        settings = settings.endpoint_url(server).force_path_style(true);
    }
    Ok(Store { client: Client::from_conf(settings.build()), bucket: name, prefix })
}

async fn credentials(
    config: &SinkConfig,
    region: &Region,
) -> Result<SharedCredentialsProvider, SinkError> {
    if config.credentials.is_none() && config.spec.r#type == SinkType::S3 {
        return match config.policy.no_ambient_credentials {
            true => Err(SinkError::refused("--no-ambient-credentials requires spec.secretRef")),
            false => Ok(pod_identity(region).await),
        };
    }
    let secret = config.required_credentials()?;
    Ok(SharedCredentialsProvider::new(Credentials::new(
        secret.required_text(&["accessKeyID", "AWS_ACCESS_KEY_ID"])?,
        secret.required_text(&["secretAccessKey", "AWS_SECRET_ACCESS_KEY"])?,
        secret.text(&["sessionToken", "AWS_SESSION_TOKEN"])?.map(String::from),
        None,
        "Secret",
    )))
}

/// These providers have a client of their own: the admin chooses their addresses, not a tenant.
async fn pod_identity(region: &Region) -> SharedCredentialsProvider {
    let client = aws_smithy_http_client::Builder::new()
        .tls_provider(Provider::Rustls(CryptoMode::Ring))
        .build_https();
    let settings = ProviderConfig::without_region().with_http_client(client);
    let chain = DefaultCredentialsChain::builder().configure(settings).region(region.clone());
    SharedCredentialsProvider::new(chain.build().await)
}

/// Sends the SDK's requests with the sinks' client. The SDK's own cannot skip verification.
#[derive(Clone, Debug)]
struct Transport(reqwest::Client);

impl HttpConnector for Transport {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let transport = self.clone();
        HttpConnectorFuture::new(async move {
            transport.send(request).await.map_err(|error| match error {
                SinkError::Transient(_) => ConnectorError::io(error.into()),
                SinkError::Refused { .. } => ConnectorError::user(error.into()),
            })
        })
    }
}

impl Transport {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, SinkError> {
        let malformed = || SinkError::refused("a request to the object store is malformed");
        let (mut head, body) = request.try_into_http1x().map_err(|_| malformed())?.into_parts();
        let body = Bytes::copy_from_slice(body.bytes().ok_or_else(malformed)?);
        // The SDK starts a multipart upload without this header, which Cloud Storage demands.
        if head.method == Method::POST {
            head.headers.entry(CONTENT_LENGTH).or_insert(HeaderValue::from(body.len()));
        }
        let request = self.0.request(head.method, head.uri.to_string()).headers(head.headers);
        let answer = request.body(body).send().await;
        let answer = answer.map_err(|error| sinks::http::failure(PEER, &error))?;
        let mut response = http::Response::new(());
        *response.status_mut() = answer.status();
        *response.headers_mut() = answer.headers().clone();
        let body = sinks::http::body(PEER, answer).await?;
        HttpResponse::try_from(response.map(|()| SdkBody::from(body)))
            .map_err(|_| SinkError::transient("the object store sends a malformed header"))
    }
}
