//! Headless Chromium, driven over its DevTools pipe with a real mouse and keyboard.
//!
//! With SIEVERT_SCREENSHOTS set to a folder, each view that a test names is saved there.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage";
/// Only a broken page takes this long, however busy the machine is.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Browser {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    profile: TempDir,
}

impl Browser {
    pub fn open(address: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let start = r#"[ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox
            exec "$(command -v chromium || command -v chromium-browser || command -v google-chrome)" "$@" 3<&0 4>&1 >&2"#;
        let mut command = Command::new("sh");
        command
            .args(["-c", start, "sh"])
            .args(FLAGS.split_whitespace())
            .arg(format!("--user-data-dir={}", profile.path().display()));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, answers, session: Value::Null, calls: 0, profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        browser.session =
            browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))["sessionId"].take();
        browser.call("Runtime.enable", json!({}));
        browser.call("Page.enable", json!({}));
        browser.resize(1280, 800).call("Page.navigate", json!({ "url": address }));
        browser
    }

    pub fn resize(&mut self, width: u32, height: u32) -> &mut Self {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics);
        self
    }

    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": params });
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        let _ = write!(self.child.stdin.as_ref().unwrap(), "{message}\0");
        self.calls
    }

    /// Any script error or alert on the way fails the test, and any question is answered with yes.
    fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert!(bytes.pop().is_some(), "Chromium is missing or has ended; `make test` installs it");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            assert_ne!(message["method"], "Runtime.exceptionThrown", "{message}");
            if message["method"] == "Page.javascriptDialogOpening" {
                assert_eq!(message["params"]["type"], "confirm");
                self.send("Page.handleJavaScriptDialog", json!({ "accept": true }));
            } else if message["id"] == id {
                return message["result"].take();
            }
        }
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        self.call("Runtime.evaluate", json!({ "expression": script, "returnByValue": true }))["result"]["value"].take()
    }

    #[track_caller]
    fn wait_for(&mut self, script: &str, what: &str) -> Value {
        let started = Instant::now();
        loop {
            match self.evaluate(script) {
                Value::Null | Value::Bool(false) => std::thread::sleep(Duration::from_millis(40)),
                value => return value,
            }
            let has_failed =
                self.evaluate("!!document.querySelector('#notices .failed')") == true && !what.contains("failed");
            let text = self.evaluate("document.body?.innerText");
            assert!(
                started.elapsed() < PATIENCE && !has_failed,
                "no `{what}` in:\n{}",
                text.as_str().unwrap_or_default()
            );
        }
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.wait_for(&format!("document.body?.innerText.includes({})", json!(text)), text);
        self
    }

    /// Clicks the first visible element that matches `selector` and whose text begins with `text`.
    #[track_caller]
    pub fn click_in(&mut self, selector: &str, text: &str) -> &mut Self {
        let script = format!(
            "({})({}, {})",
            include_str!("locate.js").trim_end().trim_end_matches(';'),
            json!(selector),
            json!(text)
        );
        let point = self.wait_for(&script, &format!("{selector} {text}"));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": point[0], "y": point[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
        self
    }

    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        self.click_in("main a, main button, dialog button, #notices button, header button", text)
    }

    #[track_caller]
    pub fn visit(&mut self, tab: &str) -> &mut Self {
        let is_shown = format!("document.querySelector('nav [aria-current]')?.text === {}", json!(tab));
        self.click_in("nav a", tab).wait_for(&is_shown, tab);
        self
    }

    /// Replaces the text of the field with this label.
    #[track_caller]
    pub fn enter(&mut self, label: &str, text: &str) -> &mut Self {
        self.click_in("label, input", label).evaluate("document.activeElement.select()");
        self.call("Input.insertText", json!({ "text": text }));
        self
    }

    pub fn reload(&mut self) -> &mut Self {
        self.evaluate("window.isOld = true; location.reload()");
        self.wait_for("!window.isOld && !!document.querySelector('nav [aria-current]')", "the new page");
        self
    }

    pub fn press(&mut self, key: &str) -> &mut Self {
        let text = if key == "Enter" {
            "\r"
        } else if key.len() == 1 {
            key
        } else {
            ""
        };
        let code = [("Enter", 13), ("Tab", 9), ("ArrowRight", 39), ("ArrowDown", 40)]
            .iter()
            .find(|it| it.0 == key)
            .map_or(0, |it| it.1);
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code }),
            );
        }
        self
    }

    pub fn shot(&mut self, name: &str) -> &mut Self {
        if let Some(folder) = std::env::var_os("SIEVERT_SCREENSHOTS") {
            let encoded = self.profile.path().join("screenshot");
            std::fs::write(&encoded, self.call("Page.captureScreenshot", json!({}))["data"].as_str().unwrap()).unwrap();
            let image = Command::new("base64").arg("-d").arg(encoded).output().unwrap().stdout;
            std::fs::write(std::path::Path::new(&folder).join(format!("{name}.png")), image).unwrap();
        }
        self
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = Value::Null;
        self.send("Browser.close", json!({}));
        self.child.stdin = None;
        let _ = self.child.wait();
    }
}
