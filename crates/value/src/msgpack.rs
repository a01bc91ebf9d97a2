//! The msgpack codec, used by the provider protocol and saved plans. Encoding ignores marks.

use std::borrow::Cow;

use rmp::{Marker, decode, encode};

use crate::codec::{
    DecodeResult, EntryDecoder, child_types, encode_as, increment_depth, read_elements,
};
use crate::{Bound, Kind, Number, Refinements, Type, Value, ValueError};

const UNREFINED_UNKNOWN_EXT: i8 = 0;
const REFINED_UNKNOWN_EXT: i8 = 12;

// The map keys in the payload of a refined unknown.
const KEY_IS_NULL: u8 = 1;
const KEY_PREFIX: u8 = 2;
const KEY_LOWER_BOUND: u8 = 3;
const KEY_UPPER_BOUND: u8 = 4;
const KEY_MIN_LENGTH: u8 = 5;
const KEY_MAX_LENGTH: u8 = 6;

/// Providers reject refinements larger than 1 KiB. Omitting a refinement is always valid.
const MAX_REFINEMENT_BYTES: usize = 1024;
const MAX_PREFIX_BYTES: usize = 255;

/// Encodes `value` as `ty`. Where `ty` is dynamic, the value's concrete type is encoded too.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, ValueError> {
    encode_as(value, ty, write_value)
}

/// Decodes a value of type `ty`.
pub fn decode(mut bytes: &[u8], ty: &Type) -> Result<Value, ValueError> {
    read_value(&mut bytes, ty, 0)
}

/// Replaces the error in `result` with a generic one, because `rmp` errors may quote sensitive
/// data.
fn map_codec_error<T, E>(result: Result<T, E>) -> Result<T, ValueError> {
    result.map_err(|_| ValueError::new("the msgpack data is truncated or has an unexpected type"))
}

fn length_to_u32(length: usize) -> Result<u32, ValueError> {
    length.try_into().map_err(|_| ValueError::new("the value is too large for msgpack"))
}

fn write_value(value: &Value, ty: &Type, output: &mut Vec<u8>) -> Result<(), ValueError> {
    match (value.kind(), ty) {
        (_, Type::Dynamic) if *value.type_ref() != Type::Dynamic => {
            map_codec_error(encode::write_array_len(output, 2))?;
            map_codec_error(encode::write_bin(
                output,
                &map_codec_error(serde_json::to_vec(value.type_ref()))?,
            ))?;
            write_value(value, value.type_ref(), output)
        }
        (Kind::Null, _) => map_codec_error(encode::write_nil(output)),
        (Kind::Unknown(refinements), _) => write_unknown(refinements, output),
        (Kind::Bool(value), Type::Bool) => map_codec_error(encode::write_bool(output, value)),
        (Kind::Number(number), Type::Number) => write_number(number, output),
        (Kind::String(text), Type::String) => map_codec_error(encode::write_str(output, text)),
        _ => {
            let types = child_types(value, ty)?;
            map_codec_error(match (value.entries(), value.elements().unwrap_or_default()) {
                (Some(entries), _) => encode::write_map_len(output, length_to_u32(entries.len())?),
                (None, elements) => encode::write_array_len(output, length_to_u32(elements.len())?),
            })?;
            for ((step, child), ty) in value.children().zip(types) {
                if let Some(name) = step.name() {
                    map_codec_error(encode::write_str(output, name))?;
                }
                write_value(child, ty, output).map_err(|error| error.prepend_step(step))?;
            }
            Ok(())
        }
    }
}

fn write_number(number: &Number, output: &mut Vec<u8>) -> Result<(), ValueError> {
    if let Some(integer) = number.as_i64() {
        return map_codec_error(encode::write_sint(output, integer)).map(drop);
    }
    // Large integers are not encoded as doubles, because a double prints with fewer digits.
    let double = number.to_f64();
    if !number.is_integer()
        && Number::from_f64(double).is_some_and(|rounded| rounded.compare(number).is_eq())
    {
        return map_codec_error(encode::write_f64(output, double));
    }
    map_codec_error(encode::write_str(output, &number.to_string()))
}

fn write_unknown(refinements: &Refinements, output: &mut Vec<u8>) -> Result<(), ValueError> {
    let (mut field_count, mut fields) = (0, Vec::new());
    let mut push_key = |key: u8, fields: &mut Vec<u8>| {
        field_count += 1;
        fields.push(key);
    };
    if refinements.not_null {
        push_key(KEY_IS_NULL, &mut fields);
        map_codec_error(encode::write_bool(&mut fields, false))?;
    }
    if let Some(prefix) = &refinements.prefix {
        push_key(KEY_PREFIX, &mut fields);
        let end = prefix.floor_char_boundary(MAX_PREFIX_BYTES);
        map_codec_error(encode::write_str(&mut fields, prefix.get(..end).unwrap_or_default()))?;
    }
    for (key, bound) in
        [(KEY_LOWER_BOUND, &refinements.lower), (KEY_UPPER_BOUND, &refinements.upper)]
    {
        if let Some(bound) = bound {
            push_key(key, &mut fields);
            map_codec_error(encode::write_array_len(&mut fields, 2))?;
            write_number(&bound.number, &mut fields)?;
            map_codec_error(encode::write_bool(&mut fields, bound.inclusive))?;
        }
    }
    let min_length = Some(refinements.min_length).filter(|min| *min > 0);
    for (key, limit) in [(KEY_MIN_LENGTH, min_length), (KEY_MAX_LENGTH, refinements.max_length)] {
        if let Some(limit) = limit {
            push_key(key, &mut fields);
            map_codec_error(encode::write_uint(&mut fields, limit as u64))?;
        }
    }
    if field_count == 0 || fields.len() >= MAX_REFINEMENT_BYTES {
        map_codec_error(encode::write_ext_meta(output, 1, UNREFINED_UNKNOWN_EXT))?;
        output.push(0);
    } else {
        map_codec_error(encode::write_ext_meta(
            output,
            length_to_u32(fields.len() + 1)?,
            REFINED_UNKNOWN_EXT,
        ))?;
        output.push(Marker::FixMap(field_count).to_u8());
        output.extend(fields);
    }
    Ok(())
}

fn peek_marker(input: &[u8]) -> Result<Marker, ValueError> {
    map_codec_error(decode::read_marker(&mut &*input))
}

fn take_bytes<'a>(input: &mut &'a [u8], length: u32) -> Result<&'a [u8], ValueError> {
    map_codec_error(input.split_off(..length as usize).ok_or(()))
}

fn read_value(input: &mut &[u8], ty: &Type, depth: usize) -> DecodeResult {
    use Marker::{Ext8, Ext16, Ext32, FixExt1, FixExt2, FixExt4, FixExt8, FixExt16};
    match (peek_marker(input)?, ty) {
        (Marker::Null, _) => take_bytes(input, 1).map(|_| Value::null(ty.clone())),
        (FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32, _) => {
            let meta = map_codec_error(decode::read_ext_meta(input))?;
            let mut payload = take_bytes(input, meta.size)?;
            if meta.typeid == REFINED_UNKNOWN_EXT && payload.len() > 1 {
                return read_refined_unknown(&mut payload, ty);
            }
            Ok(Value::unknown(ty.clone()))
        }
        (_, Type::Bool) => map_codec_error(decode::read_bool(input)).map(Value::bool),
        (_, Type::Number) => read_number(input).map(Value::number),
        (_, Type::String) => read_string(input).map(|text| Value::string(&*text)),
        (_, Type::Dynamic) => {
            if map_codec_error(decode::read_array_len(input))? != 2 {
                return Err(ValueError::new("a value of any type must be encoded with its type"));
            }
            let ty = serde_json::from_str(&read_string(input)?).map_err(|error| {
                ValueError::new(format!("the value's type is invalid: {error}"))
            })?;
            read_value(input, &ty, increment_depth(depth)?)
        }
        (_, Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
            let (length, depth) =
                (map_codec_error(decode::read_array_len(input))?, increment_depth(depth)?);
            read_elements(ty, length as usize, |ty| read_value(input, ty, depth))
        }
        (_, Type::Map(_) | Type::Object(_)) => {
            let (mut entries, depth) = (EntryDecoder::new(ty)?, increment_depth(depth)?);
            for _ in 0..map_codec_error(decode::read_map_len(input))? {
                entries.read_entry(&read_string(input)?, |ty| read_value(input, ty, depth))?;
            }
            entries.finish()
        }
    }
}

/// Reads a string, replacing invalid UTF-8. Providers may return arbitrary bytes, such as the
/// contents of a binary file, which a state cannot store.
fn read_string<'a>(input: &mut &'a [u8]) -> Result<Cow<'a, str>, ValueError> {
    let length = map_codec_error(match peek_marker(input)? {
        Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => decode::read_bin_len(input),
        _ => decode::read_str_len(input),
    })?;
    take_bytes(input, length).map(String::from_utf8_lossy)
}

fn read_number(input: &mut &[u8]) -> Result<Number, ValueError> {
    let double = match peek_marker(input)? {
        Marker::F32 => map_codec_error(decode::read_f32(input))?.into(),
        Marker::F64 => map_codec_error(decode::read_f64(input))?,
        Marker::U64 => return map_codec_error(decode::read_u64(input)).map(Number::from),
        Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
            return Number::parse(&read_string(input)?)
                .map_err(|error| ValueError::new(error.to_string()));
        }
        _ => return map_codec_error(decode::read_int::<i64, _>(input)).map(Number::from),
    };
    Number::from_f64(double).ok_or_else(|| ValueError::new("a number is required, not NaN"))
}

fn read_refined_unknown(input: &mut &[u8], ty: &Type) -> DecodeResult {
    let mut refinements = Refinements::default();
    let read_bound = |input: &mut &[u8]| -> Result<_, ValueError> {
        map_codec_error(decode::read_array_len(input))?;
        Ok(Some(Bound {
            number: read_number(input)?,
            inclusive: map_codec_error(decode::read_bool(input))?,
        }))
    };
    for _ in 0..map_codec_error(decode::read_map_len(input))? {
        match decode::read_int(input) {
            Ok(KEY_IS_NULL) => match map_codec_error(decode::read_bool(input))? {
                true => return Ok(Value::null(ty.clone())),
                false => refinements.not_null = true,
            },
            Ok(KEY_PREFIX) => refinements.prefix = Some(read_string(input)?.into()),
            Ok(KEY_LOWER_BOUND) => refinements.lower = read_bound(input)?,
            Ok(KEY_UPPER_BOUND) => refinements.upper = read_bound(input)?,
            Ok(KEY_MIN_LENGTH) => {
                refinements.min_length = map_codec_error(decode::read_int(input))?
            }
            Ok(KEY_MAX_LENGTH) => {
                refinements.max_length = Some(map_codec_error(decode::read_int(input))?)
            }
            // An unrecognized key from a newer protocol version. Ignoring refinements is safe.
            _ => break,
        }
    }
    Ok(Value::refined(ty.clone(), refinements))
}
