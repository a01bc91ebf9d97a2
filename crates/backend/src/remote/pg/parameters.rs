//! Connection parameters as libpq reads them: from a URL or `KEY=VALUE` pairs, the environment,
//! and the password file. The driver's own parser knows neither the last two nor `sslrootcert`.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use percent_encoding::percent_decode_str;

pub(super) type Parameters = BTreeMap<String, String>;

const VARIABLES: [(&str, &str); 17] = [
    ("PGHOST", "host"),
    ("PGHOSTADDR", "hostaddr"),
    ("PGPORT", "port"),
    ("PGDATABASE", "dbname"),
    ("PGUSER", "user"),
    ("PGPASSWORD", "password"),
    ("PGPASSFILE", "passfile"),
    ("PGSERVICE", "service"),
    ("PGOPTIONS", "options"),
    ("PGAPPNAME", "application_name"),
    ("PGSSLMODE", "sslmode"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLKEY", "sslkey"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGCONNECT_TIMEOUT", "connect_timeout"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
];

/// These change nothing here: every name is qualified, and the driver speaks UTF-8 in its own way.
const NEEDLESS: &str = "search_path client_encoding binary_parameters \
    disable_prepared_binary_result fallback_application_name sslsni sslcompression";

/// How the names begin that are for the client. The driver refuses those that it does not know.
const FOR_CLIENT: &str = "host port dbname user password options application_name connect_timeout \
    keepalives tcp_user_timeout target_session_attrs channel_binding load_balance_hosts \
    service ssl gss krb require";

/// `None` if the text has neither form. No error may quote it, since it may hold a password.
pub(super) fn parse(text: &str) -> Option<Parameters> {
    let text = text.trim();
    let mut all = match text.strip_prefix("postgres://").or(text.strip_prefix("postgresql://")) {
        Some(rest) => from_url(rest)?,
        None => from_pairs(text)?,
    };
    all.retain(|_, value| !value.is_empty());
    Some(all)
}

/// Fills in what the connection string leaves open.
pub(super) fn complete(all: &mut Parameters) {
    let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let user = || nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten();
    let mut fill = |key: &str, value: Option<String>| {
        value.map(|value| all.entry(key.to_owned()).or_insert(value).clone())
    };
    VARIABLES.iter().for_each(|(name, key)| drop(fill(key, set(name))));
    fill("host", Some("localhost".into()));
    fill("port", Some("5432".into()));
    let user = fill("user", Some(user().map_or_default(|user| user.name)));
    fill("dbname", user);
    let file = all.remove("passfile").map(Into::into);
    let file = file.or_else(|| Some(std::env::home_dir()?.join(".pgpass")));
    // libpq, too, passes over a file that others can read.
    let is_private = |file: std::fs::Metadata| file.permissions().mode() & 0o77 == 0;
    let file = file.filter(|file| std::fs::metadata(file).is_ok_and(is_private));
    let lines = file.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
    if let Some(password) = lines.lines().find_map(|line| password_in(line, all)) {
        all.entry("password".into()).or_insert(password);
    }
}

/// As in OpenTofu, any other parameter is a setting of the session, such as `statement_timeout`.
pub(super) fn fit_to_driver(all: &mut Parameters) {
    all.retain(|key, _| !NEEDLESS.split(' ').any(|needless| needless == key));
    let mut settings = String::new();
    all.retain(|key, value| {
        let is_for_client = FOR_CLIENT.split(' ').any(|start| key.starts_with(start));
        if !is_for_client {
            let setting = format!("{key}={value}").replace('\\', "\\\\").replace(' ', "\\ ");
            settings += &format!(" -c {setting}");
        }
        is_for_client
    });
    if !settings.is_empty() {
        all.entry("options".into()).or_default().push_str(&settings);
    }
}

/// `[USER[:PASSWORD]@][HOST[:PORT][,...]][/DBNAME][?KEY=VALUE[&...]]`
fn from_url(text: &str) -> Option<Parameters> {
    let (text, query) = split(text, '?');
    let (authority, dbname) = split(text, '/');
    let (identity, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = split(identity, ':');
    let (hosts, ports): (Vec<_>, Vec<_>) = (hosts.split(','))
        .map(|host| host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, "")))
        .map(|(host, port)| (host.trim_matches(['[', ']']), port))
        .unzip();
    // A password with a bare `/` or `?` ends up here, and must not be shown as a host.
    ports.iter().all(|port| port.is_empty() || port.parse::<u16>().is_ok()).then_some(())?;
    let (host, port) = (hosts.join(","), ports.join(","));
    let fixed = [
        ("user", user),
        ("password", password),
        ("host", &host),
        ("port", &port),
        ("dbname", dbname),
    ];
    let given = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| split(pair, '='));
    let plain = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    fixed.into_iter().chain(given).map(|(key, value)| Some((plain(key)?, plain(value)?))).collect()
}

fn split(text: &str, at: char) -> (&str, &str) {
    text.split_once(at).unwrap_or((text, ""))
}

/// `KEY = VALUE` or `KEY = 'VALUE'`, in which a backslash protects the next character.
fn from_pairs(mut text: &str) -> Option<Parameters> {
    let mut all = Parameters::new();
    while !text.trim().is_empty() {
        let (key, rest) = text.split_once('=')?;
        let key =
            Some(key.trim()).filter(|it| it.chars().all(|c| c.is_alphabetic() || c == '_'))?;
        let value;
        (value, text) = match rest.trim_start().strip_prefix('\'') {
            Some(quoted) => {
                Some(until(quoted, |c| c == '\'')).and_then(|(it, rest)| Some((it, rest?)))?
            }
            None => {
                let (value, rest) = until(rest.trim_start(), char::is_whitespace);
                (value, rest.unwrap_or_default())
            }
        };
        all.insert(key.to_owned(), value);
    }
    Some(all)
}

/// The text before the first end that has no backslash, and if there is one, the text after it.
fn until(text: &str, is_end: impl Fn(char) -> bool) -> (String, Option<&str>) {
    let (mut characters, mut before) = (text.chars(), String::new());
    while let Some(character) = characters.next() {
        match character {
            '\\' => before.extend(characters.next()),
            end if is_end(end) => return (before, Some(characters.as_str())),
            other => before.push(other),
        }
    }
    (before, None)
}

/// `HOST:PORT:DBNAME:USER:PASSWORD`, where `*` fits anything.
fn password_in(mut line: &str, all: &Parameters) -> Option<String> {
    for key in ["host", "port", "dbname", "user"] {
        let (field, rest) = until(line, |c| c == ':');
        let value = all.get(key)?;
        let is_socket = key == "host" && value.starts_with('/') && field == "localhost";
        line = rest.filter(|_| field == "*" || field == *value || is_socket)?;
    }
    Some(until(line, |c| c == ':').0)
}

#[test]
fn both_forms_give_the_same_parameters() {
    let pairs = r"host=::1,b port = 1, dbname='d b' user=me password='p@\'' sslmode=disable";
    let all = parse(pairs).unwrap();
    assert_eq!(parse("postgres://me:p%40'@[::1]:1,b/d%20b?sslmode=disable").unwrap(), all);
    assert_eq!(parse("postgresql:///?host=/run").unwrap(), parse("host=/run").unwrap());
    for bad in ["password='open", "mysql://u:p@h/d?a=b", "postgres://u:pass/word@h/d"] {
        assert_eq!(parse(bad), None, "{bad}");
    }
    assert_eq!(password_in(r"*:*:d b:me:a\:b", &all).unwrap(), "a:b");
    assert_eq!(password_in("*:*:*:you:a", &all), None);
}
