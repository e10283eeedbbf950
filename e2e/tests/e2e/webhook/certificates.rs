//! Two replicas behind one Service, whose certificates change under a stream of applies.

use std::{fs, net::SocketAddr, os::unix::fs::symlink, path::Path};

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use kollect_e2e::{
    Cluster, Program, Proxy, SYSTEM, TestCa, eventually, free_address, scratch_dir, unique,
};
use rustix::process::Signal;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::json;

use super::caller::{Caller, HOST, Traffic, configuration};

struct Replicas<'a> {
    cluster: &'a Cluster,
    service: Proxy,
    programs: [Program; 2],
    addresses: [SocketAddr; 2],
}

impl<'a> Replicas<'a> {
    /// Starts both at once, with `flag` in place of the Deployment's that start with `instead_of`.
    async fn start(cluster: &'a Cluster, flag: &str, instead_of: &str) -> Result<Self> {
        let addresses = [free_address()?, free_address()?];
        let [a, b] = addresses.map(|address| {
            let pod = cluster.webhook_pod().env("KOLLECT_LISTEN", address.to_string());
            pod.without_arg(instead_of).arg(flag).start()
        });
        let programs = tokio::try_join!(a, b)?.into();
        let service = Proxy::start_at(cluster.webhook_address().await?, &addresses)?;
        cluster.wait_for_admission().await?;
        Ok(Self { cluster, service, programs, addresses })
    }

    /// The certificate of both. It fails unless they agree, and the `caBundle` vouches for it.
    async fn certificate(&self) -> Result<CertificateDer<'static>> {
        let bundle = Caller::new(self.cluster).await?.bundle;
        let [a, b] = self.addresses.map(|address| Caller { address, bundle: bundle.clone() });
        let (a, b) = (a.certificate().await?, b.certificate().await?);
        ensure!(a == b, "the replicas differ");
        Ok(a)
    }

    async fn come_to_serve(&self, pem: &str) -> Result<()> {
        let expected = CertificateDer::from_pem_slice(pem.as_bytes())?;
        eventually("the certificate", || async {
            ensure!(self.certificate().await? == expected, "they serve another");
            Ok(())
        })
        .await
    }
}

async fn set_bundle(cluster: &Cluster, pem: &str) -> Result<()> {
    let mut webhooks = configuration(cluster).get().await?["webhooks"].take();
    webhooks[0]["clientConfig"]["caBundle"] = BASE64_STANDARD.encode(pem).into();
    configuration(cluster).patch(json!({"webhooks": webhooks})).await
}

#[tokio::test]
async fn a_rotation_of_the_authority_and_a_sigterm_fail_no_request() -> Result<()> {
    let cluster = Cluster::lease_without_webhook().await?;
    let replicas = Replicas::start(&cluster, "--cert-overlap=5s", "--cert-overlap").await?;
    let (old, traffic) = (Caller::new(&cluster).await?, Traffic::new(&cluster));
    let first = replicas.certificate().await?;

    let rotation = async {
        cluster.object("Secret", SYSTEM, "kollect-webhook-tls").delete().await?;
        eventually("the old authority to go", || async {
            ensure!(!Caller::new(&cluster).await?.bundle.contains(&old.bundle), "it is trusted");
            Ok(())
        })
        .await
    };
    traffic.survives(rotation).await?;
    assert_ne!(replicas.certificate().await?, first);
    assert!(old.connect().await.is_err());
    for replica in &replicas.programs {
        let admitted = [("verdict", "admitted")];
        assert!(replica.metrics().await?.value("kollect_admission_total", &admitted) > Some(0.0));
    }

    // Each replica leaves once, since the API server may hold connections to only one.
    for (leaving, staying) in [(0, 1), (1, 0)] {
        let replica = &replicas.programs[leaving];
        let departure = async {
            replica.signal(Signal::TERM)?;
            eventually("it to be unready", || async {
                ensure!(replica.get("/readyz").await.is_err(), "it is ready");
                Ok(())
            })
            .await?;
            replicas.service.set_backends(&[replicas.addresses[staying]]);
            ensure!(replica.wait().await?.success(), "it failed");
            replica.restart()?;
            replica.wait_until_ready().await?;
            replicas.service.set_backends(&replicas.addresses);
            Ok(())
        };
        traffic.survives(departure).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_blanked_or_foreign_ca_bundle_is_restored() -> Result<()> {
    let cluster = Cluster::lease().await?;
    let right = Caller::new(&cluster).await?.bundle;
    for wrong in [String::new(), TestCa::new()?.pem] {
        set_bundle(&cluster, &wrong).await?;
        eventually("the caBundle", || async {
            ensure!(Caller::new(&cluster).await?.bundle == right, "it is wrong");
            Ok(())
        })
        .await?;
        cluster.wait_for_admission().await?;
    }
    Ok(())
}

/// Updates a mounted Secret as the kubelet does, by swapping the link `..data`.
fn project(volume: &Path, cert: &str, key: &str) -> Result<()> {
    let version = unique("..version");
    fs::create_dir(volume.join(&version))?;
    for (name, content) in [("tls.crt", cert), ("tls.key", key)] {
        fs::write(volume.join(&version).join(name), content)?;
        if !volume.join(name).is_symlink() {
            symlink(format!("..data/{name}"), volume.join(name))?;
        }
    }
    symlink(version, volume.join("..data_tmp"))?;
    Ok(fs::rename(volume.join("..data_tmp"), volume.join("..data"))?)
}

#[tokio::test]
async fn a_symlink_swap_and_a_mismatched_pair_fail_no_request() -> Result<()> {
    let cluster = Cluster::lease_without_webhook().await?;
    let (ca, volume) = (TestCa::new()?, scratch_dir("volume")?);
    let [first, second, third] = [(); 3].map(|()| ca.issue(&[HOST]).unwrap());
    project(&volume, &first.cert, &first.key)?;
    set_bundle(&cluster, &ca.pem).await?;
    let flag = format!("--cert-dir={}", volume.display());
    let replicas = Replicas::start(&cluster, &flag, "--cert-secret").await?;

    let swaps = async {
        replicas.come_to_serve(&first.cert).await?;
        project(&volume, &second.cert, &second.key)?;
        replicas.come_to_serve(&second.cert).await?;
        project(&volume, &third.cert, &first.key)?;
        for replica in &replicas.programs {
            replica.wait_for_log("tls.key does not fit tls.crt").await?;
        }
        replicas.come_to_serve(&second.cert).await?;
        project(&volume, &third.cert, &third.key)?;
        replicas.come_to_serve(&third.cert).await
    };
    Traffic::new(&cluster).survives(swaps).await
}
