//! A declarative schema language, and the validator that checks and repairs a value against a schema.

use super::violation::{Violation, ViolationKind};
use crate::format::event_type::EventType;
use crate::format::spec::Format;
use crate::json::{JsonEditor, JsonPath, Node, PathError};
use crate::messages::SchemaMessage;

/// The result of validating one value.
pub enum Validation<'a> {
    Valid,
    /// The value is invalid, and this valid one replaces it.
    Repaired(JsonEditor<'a>),
    /// The value cannot be repaired, so its container must default or drop it.
    Invalid,
}

impl<'a> Validation<'a> {
    pub fn valid_if(is_valid: bool) -> Validation<'a> {
        if is_valid {
            Validation::Valid
        } else {
            Validation::Invalid
        }
    }

    /// Returns the valid value that results from `node`, the value that was validated.
    pub fn into_value(self, node: Node<'a>) -> Option<JsonEditor<'a>> {
        match self {
            Validation::Valid => Some(node.into()),
            Validation::Repaired(editor) => Some(editor),
            Validation::Invalid => None,
        }
    }

    /// Applies `edit` to the value that results from `node`. If the edit fails, the value is invalid.
    pub fn then_edit(
        self,
        node: Node<'a>,
        edit: impl FnOnce(&mut JsonEditor<'a>) -> Result<(), PathError>,
    ) -> Validation<'a> {
        let Some(mut editor) = self.into_value(node) else {
            return Validation::Invalid;
        };
        match edit(&mut editor) {
            Ok(()) => Validation::Repaired(editor),
            Err(_) => Validation::Invalid,
        }
    }

    /// Sets the member `key` of the object that results from `node`.
    pub fn with_member(
        self,
        node: Node<'a>,
        key: &'static str,
        value: impl Into<JsonEditor<'a>>,
    ) -> Validation<'a> {
        self.then_edit(node, |editor| editor.set(&JsonPath::ROOT.key(key), value))
    }

    /// Removes the member `key`, if present, from the object that results from `node`.
    pub fn without_member(self, node: Node<'a>, key: &str) -> Validation<'a> {
        self.retain_members(node, |name| name != key.as_bytes())
    }

    /// Keeps only the members whose key passes `predicate` in the object that results from `node`.
    pub fn retain_members(
        self,
        node: Node<'a>,
        predicate: impl Fn(&[u8]) -> bool,
    ) -> Validation<'a> {
        self.then_edit(node, |editor| {
            editor.retain(|key| predicate(key.as_bytes()));
            Ok(())
        })
    }
}

/// A validation rule that the schema language cannot express.
pub type ValidateFunction = for<'a> fn(&mut Validator, Node<'a>) -> Validation<'a>;

/// The values that a member or an item can have.
#[derive(Clone, Copy)]
pub enum Schema {
    Any,
    Str,
    NonEmptyStr,
    /// A string that the model reads. Any other value is converted to text.
    CoercedStr,
    /// An integer that is not negative.
    Count,
    /// An integer greater than 0.
    Positive,
    Integer,
    NonNegativeNumber,
    Bool,
    True,
    Exactly(u64),
    OneOf(&'static [&'static str]),
    /// A value for which the predicate holds.
    Satisfies(fn(Node) -> bool),
    /// An array. Items that cannot be repaired are dropped.
    List(&'static Schema),
    /// An object that can have other members, except in a closed schema.
    Object(&'static [Field]),
    /// An object that has no other member in any format.
    Closed(&'static [Field]),
    /// An object that can have other members in every format.
    Open(&'static [Field]),
    /// An object whose schema depends on the value of one member. The value `*` matches any non-empty string.
    Tagged(&'static str, &'static [(&'static [&'static str], Schema)]),
    Custom(ValidateFunction),
}

/// One member in the schema of an object.
#[derive(Clone, Copy)]
pub struct Field {
    key: &'static str,
    schema: Schema,
    is_required: bool,
    /// The JSON that replaces a missing or invalid value. Without it, a required field invalidates its object.
    default: Option<&'static str>,
    /// The kind of a violation in any format. Without it, only closed schemas validate the field.
    violation_kind: Option<ViolationKind>,
}

pub const fn required(key: &'static str, schema: Schema) -> Field {
    Field {
        key,
        schema,
        is_required: true,
        default: None,
        violation_kind: None,
    }
}

pub const fn optional(key: &'static str, schema: Schema) -> Field {
    Field {
        is_required: false,
        ..required(key, schema)
    }
}

impl Field {
    pub const fn default_json(self, default: &'static str) -> Field {
        Field {
            default: Some(default),
            ..self
        }
    }

    pub const fn violation_kind(self, violation_kind: ViolationKind) -> Field {
        Field {
            violation_kind: Some(violation_kind),
            ..self
        }
    }
}

/// Validates the values of one row and collects their violations.
pub struct Validator {
    pub format: Format,
    pub event_type: EventType,
    /// Whether a `Schema::Object` may have members outside its fields.
    pub allows_extra_members: bool,
    pub violations: Vec<Violation>,
}

/// Converts `node` to a string: `null` and a missing value to `""`, any other value to its JSON text.
pub fn convert_to_text(node: Node) -> JsonEditor {
    match node {
        _ if node.is_string() => node.into(),
        _ if node.is_null() || !node.exists() => "".into(),
        _ => String::from_utf8_lossy(node.raw()).as_ref().into(),
    }
}

impl Validator {
    pub fn new(format: Format, event_type: EventType) -> Validator {
        Validator {
            format,
            event_type,
            allows_extra_members: !format.spec().has_closed_schema,
            violations: Vec::new(),
        }
    }

    /// Records a violation, unless the row already has one of `kind`.
    #[cold]
    pub fn add_violation(&mut self, kind: ViolationKind, detail: SchemaMessage) {
        self.push_violation(Violation::new(kind, detail));
    }

    /// Records `violation`, unless the row already has one of its kind.
    pub fn push_violation(&mut self, violation: Violation) {
        if self
            .violations
            .iter()
            .all(|other| other.kind != violation.kind)
        {
            self.violations.push(violation);
        }
    }

    /// Validates `node`. A violation that no field of `schema` classifies is of `violation_kind`.
    pub fn validate<'a>(
        &mut self,
        node: Node<'a>,
        schema: &Schema,
        violation_kind: ViolationKind,
    ) -> Validation<'a> {
        let is_valid = match *schema {
            Schema::Any => true,
            Schema::Str => node.is_string(),
            Schema::NonEmptyStr => node.is_nonempty_string(),
            Schema::CoercedStr if !node.is_string() => {
                self.add_violation(violation_kind, SchemaMessage::TextNotString);
                return Validation::Repaired(convert_to_text(node));
            }
            Schema::CoercedStr => true,
            Schema::Count => node.as_u64().is_some(),
            Schema::Positive => node.as_u64().is_some_and(|count| count > 0),
            Schema::Integer => node.as_i64().is_some(),
            Schema::NonNegativeNumber => node
                .as_f64()
                .is_some_and(|number| number.is_finite() && number.is_sign_positive()),
            Schema::Bool => node.is_bool(),
            Schema::True => node.is_true(),
            Schema::Exactly(value) => node.as_u64() == Some(value),
            Schema::OneOf(names) => is_one_of(node, names),
            Schema::Satisfies(predicate) => predicate(node),
            Schema::List(item_schema) => {
                return self.validate_list(node, violation_kind, |validator, item| {
                    validator.validate(item, item_schema, violation_kind)
                });
            }
            Schema::Object(fields) => {
                let extra_member_kind =
                    (!self.allows_extra_members).then_some(ViolationKind::Member);
                return self.validate_object(node, fields, extra_member_kind);
            }
            Schema::Closed(fields) => {
                return self.validate_object(node, fields, Some(violation_kind));
            }
            Schema::Open(fields) => return self.validate_object(node, fields, None),
            Schema::Tagged(key, cases) => {
                let Some(case_schema) = find_case(node.get(key), cases) else {
                    return Validation::Invalid;
                };
                return self.validate(node, case_schema, violation_kind);
            }
            Schema::Custom(validate) => return validate(self, node),
        };
        Validation::valid_if(is_valid)
    }

    /// Validates the array `node` and drops its invalid items, which are violations of `violation_kind`.
    pub fn validate_list<'a>(
        &mut self,
        node: Node<'a>,
        violation_kind: ViolationKind,
        validate_item: impl Fn(&mut Validator, Node<'a>) -> Validation<'a>,
    ) -> Validation<'a> {
        if !node.is_array() {
            return Validation::Invalid;
        }
        let mut repaired_items: Option<Vec<JsonEditor>> = None;
        for (index, item) in node.items().enumerate() {
            let validation = validate_item(self, item);
            if matches!(validation, Validation::Invalid) {
                self.add_violation(violation_kind, SchemaMessage::InvalidItem);
            }
            if repaired_items.is_some() || !matches!(validation, Validation::Valid) {
                repaired_items
                    .get_or_insert_with(|| node.items().take(index).map(JsonEditor::from).collect())
                    .extend(validation.into_value(item));
            }
        }
        repaired_items.map_or(Validation::Valid, |items| {
            Validation::Repaired(JsonEditor::Array(items))
        })
    }

    /// Validates the object `node`. A member outside `fields` is a violation of `extra_member_kind`, if given.
    fn validate_object<'a>(
        &mut self,
        node: Node<'a>,
        fields: &[Field],
        extra_member_kind: Option<ViolationKind>,
    ) -> Validation<'a> {
        if !node.is_object() {
            return Validation::Invalid;
        }
        let default_kind = self
            .format
            .spec()
            .has_closed_schema
            .then_some(ViolationKind::Member);
        let mut validation = Validation::Valid;
        let mut present_field_mask = 0u32;
        let mut next_index = 0;
        for (key, value) in node.members() {
            let Some(index) = find_field(fields, key, next_index) else {
                if let Some(kind) = extra_member_kind {
                    self.add_violation(
                        kind,
                        SchemaMessage::UnexpectedMember {
                            key: key.to_string_lossy(),
                        },
                    );
                    validation = validation
                        .retain_members(node, |name| Some(name) != key.bytes().as_deref());
                }
                continue;
            };
            present_field_mask |= 1 << index;
            next_index = index + 1;
            let field = &fields[index];
            let Some(kind) = field.violation_kind.or(default_kind) else {
                continue;
            };
            let violation_count = self.violations.len();
            match self.validate(value, &field.schema, kind) {
                Validation::Valid if self.violations.len() == violation_count => {}
                // `JSON.parse` keeps only the last value of a repeated key.
                _ if node.get(field.key).range() != value.range() => {
                    self.violations.truncate(violation_count)
                }
                Validation::Valid => {}
                Validation::Repaired(repaired) => {
                    validation = validation.with_member(node, field.key, repaired)
                }
                Validation::Invalid => {
                    self.add_violation(
                        kind,
                        SchemaMessage::InvalidMember {
                            key: field.key.into(),
                        },
                    );
                    validation = self.reset_field(node, field, kind, validation);
                }
            }
        }
        for (index, field) in fields.iter().enumerate() {
            if field.is_required
                && present_field_mask & (1 << index) == 0
                && let Some(kind) = field.violation_kind.or(default_kind)
            {
                self.add_violation(kind, SchemaMessage::MissingMember { key: field.key });
                validation = self.reset_field(node, field, kind, validation);
            }
        }
        validation
    }

    /// Gives a missing or invalid `field` of `object` its default, or removes it if it is optional.
    #[cold]
    fn reset_field<'a>(
        &mut self,
        object: Node<'a>,
        field: &Field,
        violation_kind: ViolationKind,
        validation: Validation<'a>,
    ) -> Validation<'a> {
        // A custom schema can build its value from a missing one.
        if field.is_required
            && matches!(field.schema, Schema::Custom(_))
            && let Validation::Repaired(value) =
                self.validate(object.to_missing(), &field.schema, violation_kind)
        {
            return validation.with_member(object, field.key, value);
        }
        match field.default {
            Some(default) => validation.with_member(object, field.key, JsonEditor::raw(default)),
            None if field.is_required => Validation::Invalid,
            None => validation.without_member(object, field.key),
        }
    }
}

/// Returns the index of the field `key`. Members are usually in the order of their fields, so `likely_index` is tried
/// first.
#[inline(always)]
fn find_field(fields: &[Field], key: Node, likely_index: usize) -> Option<usize> {
    let has_key = |field: &Field| key.equals_str(field.key);
    if fields.get(likely_index).is_some_and(has_key) {
        return Some(likely_index);
    }
    fields.iter().position(has_key)
}

/// Whether `node` is a string that equals one of `names`.
pub fn is_one_of(node: Node, names: &[&str]) -> bool {
    names.iter().any(|name| node.equals_str(name))
}

/// Returns the schema of the first case of a [`Schema::Tagged`] that matches `tag`.
fn find_case(tag: Node, cases: &'static [(&[&str], Schema)]) -> Option<&'static Schema> {
    let matches_tag =
        |name: &&str| tag.equals_str(name) || (*name == "*" && tag.is_nonempty_string());
    let (_, schema) = cases
        .iter()
        .find(|(names, _)| names.iter().any(matches_tag))?;
    Some(schema)
}
