//! Bad clients cost good ones nothing.

use anyhow::{Result, ensure};
use futures::future::{join_all, try_join_all};
use kollect_e2e::{Cluster, PATIENCE};
use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};

use super::caller::{Caller, Traffic, profile, response, review};

/// Together these are more than the 512 connections that the webhook keeps.
const SILENT: usize = 600;
const SLOW: usize = 20;
const MIB: usize = 1 << 20;

fn expect(response: &str, parts: &[&str]) -> Result<()> {
    ensure!(parts.iter().all(|part| response.contains(part)), "no {parts:?} in {response:.300}");
    Ok(())
}

/// Connections that stop before the handshake, inside it, in the head and in the body.
async fn stall(caller: &Caller) -> Result<()> {
    let mut unanswered = Vec::new();
    for number in 0..SILENT {
        let mut stream = TcpStream::connect(caller.address).await?;
        if number % 2 == 0 {
            stream.write_all(&[0x16, 3, 1, 2, 0, 1]).await?;
        }
        unanswered.push(response(stream));
        // In bursts, as clients with a round trip between them and the server arrive.
        if number % 50 == 0 {
            caller.connect().await?;
        }
    }
    let (mut heads, mut bodies) = (Vec::new(), Vec::new());
    for _ in 0..SLOW {
        let mut head = caller.connect().await?;
        head.write_all(b"POST /validate HTTP/1.1\r\nhost: x\r\n").await?;
        heads.push(response(head));
        let mut body = caller.begin(&format!("content-length: {}", 8 * MIB)).await?;
        body.write_all(b"{").await?;
        bodies.push(response(body));
    }
    let all_closed =
        async { tokio::join!(join_all(unanswered), join_all(heads), join_all(bodies)) };
    let (_, heads, bodies) = timeout(PATIENCE, all_closed).await?;
    ensure!(heads.concat().is_empty(), "half a head got an answer");
    bodies.iter().try_for_each(|response| expect(response, &["408", "more than 10 s"]))
}

async fn garble(caller: &Caller) -> Result<()> {
    let whole = review(&profile("$.a").to_string()).into_bytes();
    for body in [&b""[..], b"null", b"{}", br#"{"request": 1}"#, b"\xff\xfe", &whole[..80]] {
        expect(&caller.post(body).await?, &["400", "no AdmissionReview"])?;
    }
    for object in ["7", "[]", r#"{"spec": 7}"#] {
        expect(&caller.post(review(object)).await?, &["200", r#""allowed":false"#])?;
    }
    let deep = format!(r#"{{"spec":{}{}}}"#, "[".repeat(50_000), "]".repeat(50_000));
    expect(&caller.post(review(&deep)).await?, &[r#""allowed":false"#, "128 levels"])?;
    expect(&response(caller.begin("no colon").await?).await, &["400"])?;

    let mut plain = TcpStream::connect(caller.address).await?;
    plain.write_all(b"GET / HTTP/1.1\r\n\r\n").await?;
    ensure!(!response(plain).await.contains("HTTP"), "plain text got an answer");
    Ok(())
}

async fn oversize(caller: &Caller) -> Result<()> {
    let announced = caller.begin(&format!("content-length: {}", 8 * MIB + 1)).await?;
    expect(&response(announced).await, &["413", "8 MiB"])?;
    let mut chunked = caller.begin("transfer-encoding: chunked").await?;
    chunked.write_all(format!("{:x}\r\n{}", 9 * MIB, " ".repeat(8 * MIB + 1)).as_bytes()).await?;
    chunked.flush().await?;
    expect(&response(chunked).await, &["413", "8 MiB"])?;

    let wide = review(&json!({"spec": vec![0; 250_000]}).to_string());
    expect(&caller.post(wide).await?, &[r#""allowed":false"#, "200,000 keys and values"])?;
    let long = review(&profile(&format!("cel:{}", "(".repeat(MIB))).to_string());
    let answers = try_join_all((0..4).map(|_| caller.post(&long))).await?;
    answers.iter().try_for_each(|it| expect(it, &[r#""allowed":false"#, "attributes[0].path"]))
}

#[tokio::test]
async fn good_requests_are_answered_among_slow_half_open_malformed_and_oversize_ones() -> Result<()>
{
    let cluster = Cluster::lease().await?;
    let caller = Caller::new(&cluster).await?;
    let bad = async { tokio::try_join!(stall(&caller), garble(&caller), oversize(&caller)) };
    Traffic::new(&cluster).survives(bad).await?;

    let metrics = cluster.webhook()?.metrics().await?;
    for (reason, count) in [("too_slow", SLOW), ("malformed", 6), ("too_large", 2)] {
        let counted = metrics.value("kollect_admission_bad_requests_total", &[("reason", reason)]);
        assert_eq!(counted, Some(count as f64), "{reason}");
    }
    assert!(metrics.value("kollect_webhook_connections", &[]) < Some(10.0));
    Ok(())
}

#[tokio::test]
async fn plain_reviews_go_on_while_fifty_profiles_of_many_patterns_are_judged() -> Result<()> {
    let cluster = Cluster::lease().await?;
    let caller = Caller::new(&cluster).await?;
    let with_patterns = |count: usize, repeats: usize| {
        let tests = (0..count).map(|number| format!("'a'.matches('^.{{1,{repeats}}}{number}')"));
        review(&profile(&format!("cel:[{}]", tests.collect::<Vec<_>>().join(","))).to_string())
    };
    // Both need more work than the first lane allows.
    let (heavy, too_heavy) = (with_patterns(50, 2), with_patterns(20, 900));
    let reviews = async {
        for answer in try_join_all((0..50).map(|_| caller.post(&heavy))).await? {
            // They take turns, and on a slow machine the deadline passes before the last has had one.
            expect(&answer, &[r#""allowed":true"#])
                .or(expect(&answer, &["the webhook is busy"]))?;
        }
        expect(&caller.post(&heavy).await?, &[r#""allowed":true"#])?;
        expect(&caller.post(&too_heavy).await?, &[r#""allowed":false"#, "more than 16 MiB"])
    };
    Traffic::new(&cluster).survives(reviews).await
}
