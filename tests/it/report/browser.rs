//! Headless Chromium, driven through the DevTools protocol on a pipe. The benchmark uses this file too.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{Receiver, channel},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

/// Only a hang takes this long, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Chromium speaks on descriptors 3 and 4. Its sandbox cannot start as root or in most containers.
const START: &str = "exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-first-run \
    --disable-background-networking --disable-component-update --remote-debugging-pipe \
    --user-data-dir=\"$0\" 3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    session: Value,
    calls: u64,
    loads: u64,
    /// Console output, exceptions, failed loads, dialogs, and requests for anything but a local file.
    pub complaints: Vec<String>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut shell = Command::new("sh");
        shell
            .args(["-c", START])
            .arg(profile.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        let (output, (sender, messages)) =
            (BufReader::new(child.stdout.take().unwrap()), channel());
        thread::spawn(move || {
            let mut parsed = output
                .split(0)
                .map_while(|bytes| serde_json::from_slice(&bytes.ok()?).ok());
            parsed.try_for_each(|message| sender.send(message))
        });
        let complaints = Vec::new();
        let mut browser = Self {
            child,
            messages,
            session: Value::Null,
            calls: 0,
            loads: 0,
            complaints,
            _profile: profile,
        };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        browser.session = browser.call("Target.attachToTarget", attach)["sessionId"].take();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call(
            "Emulation.setFocusEmulationEnabled",
            json!({ "enabled": true }),
        );
        browser.resize(1440, 900);
        browser
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.attempt(method, params);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    fn attempt(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({ "id": self.calls, "method": method, "params": params });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.child.stdin.as_mut().unwrap(), "{request}\0").unwrap();
        loop {
            let message = self.receive();
            if message["id"] == self.calls {
                return message;
            }
        }
    }

    fn receive(&mut self) -> Value {
        let message = self
            .messages
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|error| panic!("Chromium: {error}"));
        let url = message["params"]["request"]["url"]
            .as_str()
            .unwrap_or_default();
        match message["method"].as_str().unwrap_or_default() {
            "Page.loadEventFired" => self.loads += 1,
            "Network.requestWillBeSent" if url.starts_with("file:") || url.starts_with("data:") => {
            }
            "Network.requestWillBeSent"
            | "Network.loadingFailed"
            | "Log.entryAdded"
            | "Runtime.consoleAPICalled"
            | "Runtime.exceptionThrown"
            | "Page.javascriptDialogOpening" => self.complaints.push(message.to_string()),
            _ => {}
        }
        message
    }

    /// Opens a file, with a query or a fragment in `rest`, and waits until it has loaded.
    pub fn open(&mut self, file: &Path, rest: &str) {
        let url = format!("file://{}{rest}", file.display());
        self.load("Page.navigate", json!({ "url": url }));
    }

    /// Calls a method that may load a page, and waits for that.
    pub fn load(&mut self, method: &str, params: Value) {
        let before = self.loads;
        let result = self.call(method, params);
        let within_page = result["frameId"].is_string() && result["loaderId"].is_null();
        while self.loads == before && !within_page {
            self.receive();
        }
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let metrics =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// The value of `script`, once that is true, not empty and not zero. The page may change meanwhile.
    #[track_caller]
    pub fn until(&mut self, script: &str) -> Value {
        let start = Instant::now();
        loop {
            let params =
                json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
            let reply = self.attempt("Runtime.evaluate", params);
            let value = &reply["result"]["result"]["value"];
            let threw = reply["result"]["exceptionDetails"].is_object();
            if !threw && ![json!(null), json!(false), json!(0), json!("")].contains(value) {
                return value.clone();
            }
            assert!(
                start.elapsed() < PATIENCE / 4,
                "never true: {script}\n{reply}\n{:#?}",
                self.complaints
            );
            thread::sleep(Duration::from_millis(25));
        }
    }
}

impl Drop for Browser {
    /// Chromium ends, with its helper processes, when its pipe closes.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
