//! Hashes, identifiers and decryption.

use std::io::{self, BufRead, BufReader, Read};

use firma_value::{Type, Value};
use md5::Md5;
use rsa::PrivateKey;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

use super::call::{Call, CallError, Outcome};
use super::encodings::{decode_base64, from_base64, to_base64};
use super::files;
use super::function::{Function, number, string};
use crate::Outside;

const BCRYPT_COST: u32 = 10;

pub(super) fn functions() -> Vec<Function> {
    use Type::String;
    let text = |name, run| Function::new(name, [string("str")], String, run);
    let file = |name, run| Function::new(name, [string("path")], String, run).reading_files();
    vec![
        text("base64sha256", |call| of_text::<Sha256>(call).map(to_base64))
            .about("Gives the SHA-256 of a string, in Base64."),
        text("base64sha512", |call| of_text::<Sha512>(call).map(to_base64))
            .about("Gives the SHA-512 of a string, in Base64."),
        text("md5", |call| of_text::<Md5>(call).map(to_hex))
            .about("Gives the MD5 of a string, in hexadecimal."),
        text("sha1", |call| of_text::<Sha1>(call).map(to_hex))
            .about("Gives the SHA-1 of a string, in hexadecimal."),
        text("sha256", |call| of_text::<Sha256>(call).map(to_hex))
            .about("Gives the SHA-256 of a string, in hexadecimal."),
        text("sha512", |call| of_text::<Sha512>(call).map(to_hex))
            .about("Gives the SHA-512 of a string, in hexadecimal."),
        file("filebase64sha256", |call| of_file::<Sha256>(call).map(to_base64))
            .about("Gives the SHA-256 of a file, in Base64."),
        file("filebase64sha512", |call| of_file::<Sha512>(call).map(to_base64))
            .about("Gives the SHA-512 of a file, in Base64."),
        file("filemd5", |call| of_file::<Md5>(call).map(to_hex))
            .about("Gives the MD5 of a file, in hexadecimal."),
        file("filesha1", |call| of_file::<Sha1>(call).map(to_hex))
            .about("Gives the SHA-1 of a file, in hexadecimal."),
        file("filesha256", |call| of_file::<Sha256>(call).map(to_hex))
            .about("Gives the SHA-256 of a file, in hexadecimal."),
        file("filesha512", |call| of_file::<Sha512>(call).map(to_hex))
            .about("Gives the SHA-512 of a file, in hexadecimal."),
        text("bcrypt", bcrypt)
            .variadic(number("cost"))
            .reading(Outside::EachCall)
            .about("Hashes a password with bcrypt and a random salt, during the apply."),
        Function::new("rsadecrypt", ["ciphertext", "privatekey"].map(string), String, rsadecrypt)
            .about("Decrypts a Base64 message with an RSA key, by PKCS #1 v1.5."),
        Function::new("uuid", [], String, uuid)
            .reading(Outside::EachCall)
            .about("Gives a random UUID, during the apply."),
        Function::new("uuidv5", ["namespace", "name"].map(string), String, uuidv5)
            .about("Derives a UUID from a namespace and a name."),
    ]
}

fn to_hex(bytes: Vec<u8>) -> Value {
    Value::string(hex::encode(bytes))
}

fn of_text<D: Digest>(call: &Call) -> Outcome<Vec<u8>> {
    Ok(D::digest(call.text(0)?).to_vec())
}

fn of_file<D: Digest>(call: &Call) -> Outcome<Vec<u8>> {
    files::open(call, |path| of_stream::<D>(std::fs::File::open(path)?))
}

/// Hashes in pieces, since these files are often archives of hundreds of megabytes.
fn of_stream<D: Digest>(stream: impl Read) -> io::Result<Vec<u8>> {
    let (mut reader, mut digest) = (BufReader::with_capacity(1 << 16, stream), D::new());
    while let piece @ [_, ..] = reader.fill_buf()? {
        digest.update(piece);
        let length = piece.len();
        reader.consume(length);
    }
    Ok(digest.finalize().to_vec())
}

fn bcrypt(call: &Call) -> Outcome {
    if call.context.host.pure_only {
        return Ok(call.unknown());
    }
    let cost = match call.args.len() {
        1 => BCRYPT_COST,
        2 => match call.integer(1)? {
            ..4 => BCRYPT_COST,
            cost @ 4..=31 => cost as u32,
            _ => return Err(CallError::at(1, "it may be 31 at most")),
        },
        _ => return Err(CallError::at(2, "only a cost may follow the password")),
    };
    let password = call.text(0)?;
    if password.len() > 72 {
        return Err(CallError::at(0, "bcrypt takes 72 bytes at most"));
    }
    let hash = bcrypt::hash_with_result(password, cost);
    let hash = hash.map_err(|error| call.because(0, "it cannot be hashed", error))?;
    Ok(Value::string(hash.format_for_version(bcrypt::Version::TwoA)))
}

fn uuid(call: &Call) -> Outcome {
    let pure = call.context.host.pure_only;
    Ok(if pure {
        call.unknown().with_always_new(true)
    } else {
        Value::string(Uuid::new_v4().to_string())
    })
}

fn uuidv5(call: &Call) -> Outcome {
    let namespace = match call.text(0)? {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(other)
            .map_err(|_| CallError::at(0, "it must be dns, url, oid, x500 or a UUID"))?,
    };
    Ok(Value::string(Uuid::new_v5(&namespace, call.text(1)?.as_bytes()).to_string()))
}

/// Reads the first PEM block, whatever surrounds it and however long its lines are.
fn private_key(text: &str) -> Option<PrivateKey> {
    let (label, rest) = text.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let body: String = rest.split_once("-----END ")?.0.split_ascii_whitespace().collect();
    let bytes = decode_base64(&body).ok()?;
    match label {
        "RSA PRIVATE KEY" => PrivateKey::from_pkcs1_der(&bytes).ok(),
        "PRIVATE KEY" => PrivateKey::from_pkcs8_der(&bytes).ok(),
        "OPENSSH PRIVATE KEY" => {
            ssh_key::PrivateKey::from_bytes(&bytes).ok()?.key_data().rsa()?.try_into().ok()
        }
        _ => None,
    }
}

fn rsadecrypt(call: &Call) -> Outcome {
    let message = from_base64(call, 0)?;
    let key = private_key(call.text(1)?).ok_or_else(|| {
        CallError::at(1, "it must be an RSA private key in PEM, without a passphrase")
    })?;
    let clear = key.pkcs1v15_decrypt(&message);
    let clear = clear.map_err(|_| CallError::new("the key does not decrypt the message"))?;
    Ok(Value::string(String::from_utf8_lossy(&clear)))
}
