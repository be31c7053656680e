//! A model's bytes, sizes and names in C.

use std::{collections::HashSet, fmt::Write, iter};

use nirom_runtime::Model;

use super::GENERATED;

/// What the model's identifiers start with.
pub struct Prefix(String);

impl Prefix {
    pub fn new(name: &str) -> Self {
        let name = identifier(name);
        let valid = name.starts_with(|first: char| first.is_ascii_alphabetic());
        Self(if valid { name } else { format!("MODEL_{name}") })
    }

    /// Replaces `@` by the prefix in small letters, and `@@` by it in capitals.
    pub fn apply(&self, template: &str) -> String {
        template.replace("@@", &self.0).replace('@', &self.0.to_lowercase())
    }
}

/// Capitals, digits and single underscores, which may follow a prefix.
fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").to_ascii_uppercase()
}

/// A distinct identifier for each name. One that is empty or taken gains its position.
fn identifiers<'n>(names: impl Iterator<Item = &'n str>) -> Vec<String> {
    let mut taken = HashSet::new();
    let distinct = |(position, name): (usize, &str)| {
        let mut name = identifier(name);
        while name.is_empty() || !taken.insert(name.clone()) {
            name = identifier(&format!("{name} {position}"));
        }
        name
    };
    names.enumerate().map(distinct).collect()
}

/// A string literal. Octal escapes have a fixed length, and cover the `?` of trigraphs.
fn literal(text: &str) -> String {
    let byte = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(byte).collect::<String>())
}

pub fn header(model: &Model, prefix: &Prefix) -> String {
    let shape = model.shape();
    let input_names = identifiers(model.inputs().map(|input| input.name));
    let inputs = input_names.iter().enumerate();
    let mut inputs: String =
        inputs.map(|(at, name)| format!("#define @@_INPUT_{name} {at}\n")).collect();
    inputs += &categories(model, &input_names);
    let names = identifiers(model.fields().map(|(field, _)| field.name));
    let fields = model.fields().zip(names).map(|((_, points), name)| {
        let (first, count) = (points.start, points.len());
        format!("#define @@_FIRST_POINT_{name} {first}\n#define @@_POINTS_{name} {count}\n")
    });
    prefix.apply(&format!(
        include_str!("files/model.h"),
        generated = GENERATED,
        blob_bytes = model.blob().header.blob_bytes,
        input_count = shape.inputs,
        outputs = shape.outputs,
        scratch = shape.scratch,
        extrapolation_scratch = shape.extrapolation_scratch(),
        has_std_dev = u8::from(model.has_std_dev()),
        inputs = inputs,
        fields = fields.collect::<String>(),
    ))
}

/// A constant for each category. It is named after its input too, and two inputs may spell one name.
fn categories(model: &Model, input_names: &[String]) -> String {
    let (mut codes, mut names) = (Vec::new(), Vec::new());
    for (input, input_name) in input_names.iter().enumerate() {
        for (code, name) in identifiers(model.categories(input)).into_iter().enumerate() {
            codes.push(code);
            names.push(format!("{input_name}_{name}"));
        }
    }
    let names = identifiers(names.iter().map(String::as_str));
    let lines = names
        .iter()
        .zip(codes)
        .map(|(name, code)| format!("#define @@_CATEGORY_{name} {code}.0f\n"));
    match lines.collect::<String>() {
        lines if lines.is_empty() => lines,
        lines => format!("\n/* The value to give an input for each of its categories. */\n{lines}"),
    }
}

pub fn source(model: &Model, bytes: &[u8], prefix: &Prefix) -> String {
    let mut text = format!("/* {GENERATED}. Do not edit. */\n#include \"model.h\"\n");
    let mut array = |declaration: &str, rows: &mut dyn Iterator<Item = String>| {
        text += &prefix.apply(&format!("\nconst {declaration} = {{\n"));
        rows.for_each(|row| text.extend(["    ", &row, ",\n"]));
        text += "};\n";
    };
    let names = &mut model.inputs().map(|input| literal(input.name));
    array("char *const @_input_names[@@_INPUTS]", names);
    let ranges = &mut model.ranges().iter().map(|[low, high]| format!("{{{low:?}f, {high:?}f}}"));
    array("float @_input_ranges[@@_INPUTS][2]", ranges);
    let words = &bytes.as_chunks().0[..model.blob().header.blob_bytes / 4];
    array("uint32_t @_blob[@@_BLOB_BYTES / 4]", &mut words.chunks(8).map(hexadecimal));
    text
}

/// Little-endian words as a list of literals.
fn hexadecimal(words: &[[u8; 4]]) -> String {
    let mut text = String::with_capacity(12 * words.len());
    for (word, separator) in words.iter().zip(iter::once("").chain(iter::repeat(", "))) {
        write!(text, "{separator}0x{:08x}", u32::from_le_bytes(*word))
            .expect("a string takes any text");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_names_become_distinct_identifiers() {
        let names = ["p [Pa]", "P (Pa)", "τ", "µ", "2", "*/ x; //", "p_pa_1"];
        let expected = ["P_PA", "P_PA_1", "2", "3", "2_4", "X", "P_PA_1_6"];
        assert_eq!(identifiers(names.into_iter()), expected);
        assert_eq!(
            Prefix::new("2 pumps").apply("@_blob[@@_N]"),
            "model_2_pumps_blob[MODEL_2_PUMPS_N]"
        );
    }

    #[test]
    fn a_literal_escapes_whatever_c_would_read() {
        assert_eq!(literal("τ1\"\\??/\n7"), r#""\317\2041\042\134\077\077/\0127""#);
    }
}
