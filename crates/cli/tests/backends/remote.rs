//! A running service, and the settings that reach it.

use std::process::Command;

use firma_aws::{Bucket, Config, JsonService, Session};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::relay::Relay;
use crate::harness::{Server, Stack, wait_until};

pub const LOCK_FILE: &str = "use_lockfile = true";
pub const TABLE: &str = "dynamodb_table = \"locks\"";
pub const KEY: &str = "team/é x.tfstate";

pub struct Remote {
    pub server: Server,
    pub kind: &'static str,
    pub arguments: String,
    _data: Option<TempDir>,
}

impl Remote {
    pub fn http() -> Self {
        Self::http_with(&[])
    }

    /// `arguments` are for the server's script.
    pub fn http_with(arguments: &[&str]) -> Self {
        let server = Server::script("http_backend.py", arguments);
        let line = |kind| format!("{kind}address = \"{}/state\"\n", server.url());
        let arguments = ["", "lock_", "unlock_"].map(line).concat() + "retry_max = 0";
        Self { server, kind: "http", arguments, _data: None }
    }

    /// `more` are further arguments.
    pub fn s3(more: &[&str]) -> Self {
        let mut remote =
            Self { server: Server::moto(), kind: "s3", arguments: String::new(), _data: None };
        remote.server.request("PUT", "/states");
        let table = json!({
            "TableName": "locks",
            "BillingMode": "PAY_PER_REQUEST",
            "KeySchema": [{"AttributeName": "LockID", "KeyType": "HASH"}],
            "AttributeDefinitions": [{"AttributeName": "LockID", "AttributeType": "S"}],
        });
        remote.call(JsonService::DynamoDb, "CreateTable", table);
        remote.set_s3_arguments(more);
        remote
    }

    pub fn set_s3_arguments(&mut self, more: &[&str]) {
        let (url, more) = (self.server.url(), more.join("\n"));
        self.arguments = format!(
            "bucket = \"states\"\nkey = \"{KEY}\"\nuse_path_style = true\n{more}\n\
             endpoints = {{ s3 = \"{url}\", dynamodb = \"{url}\", sts = \"{url}\", iam = \"{url}\" }}"
        );
    }

    pub fn pg() -> Self {
        Self::pg_with(&[])
    }

    /// `arguments` are for the server's script.
    pub fn pg_with(arguments: &[&str]) -> Self {
        let data = TempDir::new().unwrap();
        let arguments = [&[data.path().to_str().unwrap()], arguments].concat();
        let server = Server::script("postgres.sh", &arguments);
        let mut remote = Self { server, kind: "pg", arguments: String::new(), _data: Some(data) };
        remote.arguments = format!("conn_str = \"{}\"", remote.conn_str());
        wait_until("PostgreSQL has started", || remote.sql("SELECT 1"));
        remote
    }

    fn conn_str(&self) -> String {
        self.server.url().replace("http://", "postgres://firma:secret-pw@")
            + "/postgres?sslmode=disable"
    }

    /// Whether the statement succeeded.
    pub fn sql(&self, statement: &str) -> bool {
        let arguments = ["--no-psqlrc", "--command", statement, &self.conn_str()];
        Command::new("psql").args(arguments).output().unwrap().status.success()
    }

    /// From now on the tools reach the service through a relay.
    pub fn relay(&mut self) -> Relay {
        let address = self.server.url().replace("http://", "");
        let relay = Relay::to(&address);
        self.arguments = self.arguments.replace(&address, &relay.address);
        relay
    }

    fn session(&self) -> Session {
        let mut config = Config::default();
        config.endpoints.s3 = Some(self.server.url());
        config.endpoints.dynamodb = Some(self.server.url());
        config.endpoints.kms = Some(self.server.url());
        Session::new(config).unwrap()
    }

    pub fn bucket(&self) -> Bucket {
        Bucket::new(self.session(), "states")
    }

    pub fn call(&self, service: JsonService, action: &str, input: Value) -> Value {
        self.session().call(service, action, &input).unwrap()
    }

    /// Replaces the default workspace's state behind every tool's back.
    pub fn overwrite(&self, text: &str) {
        match self.kind {
            "s3" => drop(self.bucket().put(KEY, text.as_bytes(), &[]).unwrap()),
            "pg" => assert!(self.sql(&format!(
                "UPDATE terraform_remote_state.states SET data = '{text}' WHERE name = 'default'"
            ))),
            _ => drop(self.server.send("POST", "/state", text)),
        }
    }

    pub fn block(&self) -> String {
        format!("terraform {{\nbackend \"{}\" {{\n{}\n}}\n}}\n", self.kind, self.arguments)
    }

    /// A new folder that uses this backend.
    pub fn folder(&self, config: &str) -> Stack {
        let stack = Stack::new(config);
        stack.write("backend.tf", self.block());
        stack
    }

    pub fn initialized(&self, config: &str) -> Stack {
        let stack = self.folder(config);
        stack.firma("init").succeeds();
        stack
    }
}
