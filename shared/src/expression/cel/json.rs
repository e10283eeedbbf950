//! A CEL value as canonical JSON.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};
use cel::common::{
    types::*,
    value::{CowVal, Val},
};

use super::{
    library,
    opaque::unwrap,
    value::{Outcome, refusal, text},
};
use crate::{
    json::{Number, write_text},
    quantity::Quantity,
};

/// Appends a value that holds no view.
pub(super) fn write(value: &dyn Val, out: &mut String) -> Outcome<()> {
    if let Some(list) = value.downcast_ref::<CelList>() {
        out.push('[');
        for (index, item) in list.inner().iter().enumerate() {
            out.push_str(if index > 0 { "," } else { "" });
            write(&**item, out)?;
        }
        out.push(']');
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        write_map(map, out)?;
    } else if let Some(optional) = value.downcast_ref::<CelOptional>() {
        write(optional.option().unwrap_or(&CelNull), out)?;
    } else if let Some(double) = value.downcast_ref::<CelDouble>() {
        let finite = Some(*double.inner()).filter(|double| double.is_finite());
        Number::from(finite.ok_or_else(|| refusal("JSON has no infinity and no NaN"))?).write(out);
    } else if let Ok(quantity) = unwrap::<Quantity>(value) {
        quantity.number().write(out);
    } else {
        match value.get_type().kind() {
            Kind::NullType => out.push_str("null"),
            Kind::Boolean | Kind::Int | Kind::UInt => out.push_str(&spell(value)?),
            _ => write_text(&spell(value)?, out),
        }
    }
    Ok(())
}

fn write_map(map: &CelMap, out: &mut String) -> Outcome<()> {
    let entries = map.iter().map(|(key, value)| Ok((spell(key.inner())?, value)));
    let mut entries = entries.collect::<Outcome<Vec<_>>>()?;
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    if entries.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return Err(refusal("two keys of a map are the same in JSON"));
    }
    out.push('{');
    for (index, (key, value)) in entries.into_iter().enumerate() {
        out.push_str(if index > 0 { "," } else { "" });
        write_text(&key, out);
        out.push(':');
        write(&**value, out)?;
    }
    out.push('}');
    Ok(())
}

/// A scalar as text: bytes in base64, and the rest as `string()` gives it.
fn spell<'a>(value: &'a dyn Val) -> Outcome<Cow<'a, str>> {
    if let Some(text) = value.downcast_ref::<CelString>() {
        return Ok(text.inner().into());
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        return Ok(STANDARD.encode(bytes.inner()).into());
    } else if let Some(r#type) = value.downcast_ref::<CelType>() {
        return Ok(r#type.name().into());
    }
    let arguments = vec![CowVal::Borrowed(value)];
    let string = library::ENV.find_overload("string", &arguments);
    let string = string.ok_or_else(|| refusal("the result has no form in JSON"))?(arguments)?;
    Ok(text(string.as_ref())?.to_owned().into())
}
