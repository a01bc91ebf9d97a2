//! Text in character sets other than UTF-8, named as in IANA's registry.

use encoding_rs::Encoding;
use firma_value::{Type, Value};

use super::call::{Call, CallError, Outcome};
use super::encodings::{from_base64, to_base64};
use super::function::{Function, string};

const ASCII: &str = "us-ascii us iso646-us iso-ir-6 iso_646.irv:1991 ansi_x3.4-1968 ansi_x3.4-1986 \
                     ibm367 cp367 csascii";
const LATIN_1: &str = "iso-8859-1 iso_8859-1 iso_8859-1:1987 iso-ir-100 latin1 l1 ibm819 cp819 \
                       csisolatin1";
const LATIN_5: &str = "iso-8859-9 iso_8859-9 iso_8859-9:1989 iso-ir-148 latin5 l5 csisolatin5";
/// How the registry's aliases start. `encoding_rs` also knows the web's nicknames, such as `utf8`.
const ALIASES: &str = "cs iso_8859 iso-8859-6- iso-8859-8- iso-ir- latin l2 l3 l4 l6 ecma- asmo- \
                       elot_ cyrillic arabic greek hebrew mac ms_kanji cp866 866";
/// The registry's aliases that the web lacks, each row after a name that it has.
const UNKNOWN_TO_THE_WEB: [&str; 12] = [
    "utf-8 csutf8",
    "gbk cp936 ms936 windows-936 csgbk",
    "gb18030 csgb18030",
    "euc-jp extended_unix_code_packed_format_for_japanese",
    "koi8-u cskoi8u",
    "windows-874 cswindows874",
    "iso-8859-6 iso_8859-6-e iso_8859-6-i",
    "iso-8859-8 iso_8859-8-e iso_8859-8-i",
    "iso-8859-13 csiso885913",
    "iso-8859-14 iso_8859-14 iso_8859-14:1998 iso-ir-199 iso-celtic latin8 l8 csiso885914",
    "iso-8859-15 latin-9 csiso885915",
    "iso-8859-16 iso_8859-16 iso_8859-16:2001 iso-ir-226 latin10 l10 csiso885916",
];
/// Names that the web has a table for, and OpenTofu has not.
const WEB_ONLY: &str = "csgb2312 csiso58gb231280 iso-ir-58 csksc56011987 iso-ir-149 x-mac-cyrillic";
/// Where Latin-5 differs from Latin-1.
const TURKISH: [(char, char); 6] =
    [('Ð', 'Ğ'), ('Ý', 'İ'), ('Þ', 'Ş'), ('ð', 'ğ'), ('ý', 'ı'), ('þ', 'ş')];

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("textdecodebase64", ["source", "encoding"].map(string), Type::String, decode)
            .about("Decodes Base64 into text in a given character set."),
        Function::new("textencodebase64", ["string", "encoding"].map(string), Type::String, encode)
            .about("Encodes a string in a given character set, and that as Base64."),
    ]
}

/// The web's standard, which `encoding_rs` follows, never writes UTF-16, and swaps ASCII, Latin-1
/// and Latin-5 for code pages of Windows.
#[derive(Clone, Copy)]
enum Charset {
    Ascii,
    Latin1,
    Latin5,
    /// Big-endian with a byte order mark, unless a mark that is read says otherwise.
    Utf16,
    Utf16Big,
    Utf16Little,
    Web(&'static Encoding),
}

impl Charset {
    fn from_argument(call: &Call) -> Outcome<Self> {
        let given = call.text(1)?;
        let name = given.trim().to_ascii_lowercase();
        let name = name.replace("cswindows125", "windows-125");
        let row = UNKNOWN_TO_THE_WEB.iter().find(|row| row.split(' ').any(|alias| alias == name));
        let name = row.and_then(|row| row.split(' ').next()).unwrap_or(&name);
        let among = |names: &str| names.split(' ').any(|known| known == name);
        let registered = |web: &&'static Encoding| {
            let is_alias = ALIASES.split(' ').any(|start| name.starts_with(start));
            (is_alias || web.name().eq_ignore_ascii_case(name)) && !among(WEB_ONLY)
        };
        Ok(match name {
            "utf-16" | "csutf16" => Self::Utf16,
            "utf-16be" | "csutf16be" => Self::Utf16Big,
            "utf-16le" | "csutf16le" => Self::Utf16Little,
            _ if among(ASCII) => Self::Ascii,
            _ if among(LATIN_1) => Self::Latin1,
            _ if among(LATIN_5) => Self::Latin5,
            _ => {
                let web = Encoding::for_label_no_replacement(name.as_bytes()).filter(registered);
                Self::Web(web.filter(|&web| web.output_encoding() == web).ok_or_else(|| {
                    let (name, example) = (call.quoted(given), "such as \"UTF-16LE\"");
                    CallError::at(1, format!("{name} is not a supported character set, {example}"))
                })?)
            }
        })
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        Some(match self {
            Self::Ascii => text.is_ascii().then(|| text.into())?,
            Self::Latin1 => text.chars().map(|c| u8::try_from(c).ok()).collect::<Option<_>>()?,
            Self::Latin5 => Self::Latin1.encode(&swap_turkish(text))?,
            Self::Utf16 => Self::Utf16Big.encode(&format!("\u{feff}{text}"))?,
            Self::Utf16Big => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Utf16Little => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Web(web) => match web.encode(text) {
                (bytes, _, false) if !has_filler(web, text) => bytes.into_owned(),
                _ => return None,
            },
        })
    }

    fn decode(self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Ascii => Self::Latin1.decode(bytes).filter(|text| text.is_ascii()),
            Self::Latin1 => Some(bytes.iter().copied().map(char::from).collect()),
            Self::Latin5 => Self::Latin1.decode(bytes).map(|text| swap_turkish(&text)),
            Self::Utf16 => match bytes {
                [0xff, 0xfe, rest @ ..] => Self::Utf16Little.decode(rest),
                [0xfe, 0xff, rest @ ..] | rest => Self::Utf16Big.decode(rest),
            },
            Self::Utf16Big => Self::Web(encoding_rs::UTF_16BE).decode(bytes),
            Self::Utf16Little => Self::Web(encoding_rs::UTF_16LE).decode(bytes),
            Self::Web(web) => {
                let text = web.decode_without_bom_handling(bytes).0.into_owned();
                (!text.contains(char::REPLACEMENT_CHARACTER) && !has_filler(web, &text))
                    .then_some(text)
            }
        }
    }
}

/// The web's tables fill the gaps in a code page with control characters.
fn has_filler(web: &'static Encoding, text: &str) -> bool {
    web.is_single_byte() && text.contains(|c| ('\u{80}'..='\u{9f}').contains(&c))
}

fn swap_turkish(text: &str) -> String {
    let pairs = TURKISH.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    text.chars().map(|c| pairs.clone().find(|pair| pair.0 == c).map_or(c, |pair| pair.1)).collect()
}

fn encode(call: &Call) -> Outcome {
    let bytes = Charset::from_argument(call)?.encode(call.text(0)?);
    bytes.map(to_base64).ok_or_else(|| CallError::at(0, "the character set lacks some of it"))
}

fn decode(call: &Call) -> Outcome {
    let text = Charset::from_argument(call)?.decode(&from_base64(call, 0)?);
    text.map(Value::string).ok_or_else(|| CallError::at(0, "it is not in that character set"))
}
