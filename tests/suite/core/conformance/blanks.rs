//! A generic module passes on every input, with a blank for each that its caller left out.

use serde_json::{Value as Json, json};
use steady_schema::{BlankItems, Property, Shape, Type};
use steady_tests::kit::engine::Step;

use super::*;

fn blank(property: &Property) -> Option<Json> {
    let rules = property.rules();
    Some(match steady_provider::catalog().package().unwrap().shape(&property.ty) {
        _ if rules.empty_matters => return None,
        Shape::String | Shape::Enum(..) => json!(""),
        Shape::List(Type::String) if rules.blank_items != Some(BlankItems::Kept) => json!([""]),
        Shape::List(_) => json!([]),
        Shape::Map(_) => json!({}),
        Shape::Integer if rules.zero_is_unset => json!(0),
        Shape::Object(..) if rules.zero_is_unset => json!({}),
        _ => return None,
    })
}

#[test]
fn blanks_for_all_unset_inputs_make_the_same_object_and_no_change() {
    for_each_case(async |case| {
        let unset = case.declared().input_properties.iter().filter(|(name, _)| case.inputs[name].is_null());
        let blanks: Json = unset.filter_map(|(name, property)| Some((name, blank(property)?))).collect();
        let (mut plain, filled) = (deployed(case, &case.inputs).await, case.changed(&blanks));
        assert_eq!(plain.up(&filled).await.unwrap(), Step::Same, "{blanks}");

        let mut blank = deployed(case, &filled).await;
        assert_eq!(blank.made(), plain.made(), "{blanks}");
        assert_eq!(blank.stack.refresh().await.unwrap(), [Step::Same], "{blanks}");
    });
}
