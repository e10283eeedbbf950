//! The promises of the harness itself, on which every other test leans.

use std::{fs, io::ErrorKind, time::Duration};

use anyhow::{Result, ensure};
use kollect_e2e::{Launch, Proxy, eventually};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    time::timeout,
};

async fn gone(pid: &str) -> Result<()> {
    eventually("the process to end", || async {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        ensure!(stat.is_empty() || stat.contains(") Z "), "{stat}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn dropping_a_process_ends_its_children_too() -> Result<()> {
    let shell = Launch::new("shell", "sh").args(["-c", "sleep 600 & echo $!; wait"]).spawn()?;
    shell.wait_for_log("\n").await?;
    let grandchild = shell.log();
    drop(shell);
    gone(grandchild.trim()).await
}

#[tokio::test]
async fn nothing_outlives_a_test_binary_that_is_killed() -> Result<()> {
    const NAME: &str = "harness::nothing_outlives_a_test_binary_that_is_killed";
    if std::env::var_os("VICTIM").is_some() {
        let server = Launch::new("server", "sleep").arg("600").spawn()?;
        println!("\nstarted {} {} .", server.id(), kollect_e2e::scratch_dir("data")?.display());
        return server.wait().await.map(drop);
    }
    let victim = Launch::new("victim", std::env::current_exe()?).env("VICTIM", "1");
    let victim = victim.args(["--exact", NAME, "--nocapture"]).spawn()?;
    victim.wait_for_log(" .\n").await?;
    let log = victim.log();
    let words: Vec<_> = log.split_whitespace().skip_while(|word| *word != "started").collect();
    assert!(fs::exists(words[2])?);

    victim.signal(rustix::process::Signal::KILL)?;
    gone(words[1]).await?;
    eventually("its folder to go", || async {
        ensure!(!fs::exists(words[2])?);
        Ok(())
    })
    .await
}

async fn echoes(stream: &mut TcpStream) -> std::io::Result<u8> {
    stream.write_u8(7).await?;
    stream.read_u8().await
}

#[tokio::test]
async fn the_proxy_stalls_goes_silent_cuts_and_refuses() -> Result<()> {
    const MOMENT: Duration = Duration::from_millis(200);
    let echo = TcpListener::bind("127.0.0.1:0").await?;
    let proxy = Proxy::start(echo.local_addr()?)?;
    tokio::spawn(async move {
        while let Ok((stream, _)) = echo.accept().await {
            let (mut from, mut to) = stream.into_split();
            tokio::spawn(async move { tokio::io::copy(&mut from, &mut to).await });
        }
    });
    let connect = || TcpStream::connect(proxy.address());

    let mut first = connect().await?;
    proxy.stall();
    assert!(timeout(MOMENT, echoes(&mut first)).await.is_err());
    proxy.restore().await?;
    assert_eq!(first.read_u8().await?, 7);

    proxy.go_silent();
    assert!(timeout(MOMENT, echoes(&mut first)).await.is_err());
    let mut second = connect().await?;
    assert_eq!(echoes(&mut second).await?, 7);

    proxy.cut();
    assert!(second.read_u8().await.is_err());

    proxy.refuse().await;
    eventually("a refusal", || async {
        ensure!(connect().await.is_err_and(|it| it.kind() == ErrorKind::ConnectionRefused));
        Ok(())
    })
    .await?;
    proxy.restore().await?;
    assert_eq!(echoes(&mut connect().await?).await?, 7);
    Ok(())
}
