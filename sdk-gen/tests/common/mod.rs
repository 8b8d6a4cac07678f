use serde_json::Value;

/// A schema that has nothing in common with steady's, and is hard to generate code from.
pub const AWKWARD: &str = include_str!("../awkward.json");

/// The awkward schema with `value` at a dotted path. A null removes what is there.
pub fn awkward_with(path: &str, value: Value) -> String {
    let mut schema: Value = serde_json::from_str(AWKWARD).unwrap();
    // The dots of `..` belong to a key.
    let keys: Vec<_> = path.replace("..", "\0").split('.').map(|key| key.replace('\0', "..")).collect();
    let (last, parents) = keys.split_last().unwrap();
    let parent = parents.iter().fold(&mut schema, |found, key| &mut found[key]).as_object_mut().unwrap();
    match value {
        Value::Null => parent.shift_remove(last),
        value => parent.insert(last.clone(), value),
    };
    schema.to_string()
}
