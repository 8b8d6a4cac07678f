//! The `filter` language of list calls.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde_json::Value;

use crate::google::enums::Enum;
use crate::google::error::{Error, Result};
use crate::google::wire::{as_text, camel_case};

const DEEPEST_NESTING: usize = 32;

pub enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Not(Box<Filter>),
    Comparison { path: Vec<String>, operator: Operator, operand: String },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Has,
    /// Holds if the field compares to the operand in one of these ways.
    Order(&'static [Ordering]),
}

/// Longer symbols come before their prefixes.
const OPERATORS: [(&str, Operator); 7] = [
    ("!=", Operator::Order(&[Ordering::Less, Ordering::Greater])),
    ("<=", Operator::Order(&[Ordering::Less, Ordering::Equal])),
    (">=", Operator::Order(&[Ordering::Greater, Ordering::Equal])),
    ("=", Operator::Order(&[Ordering::Equal])),
    ("<", Operator::Order(&[Ordering::Less])),
    (">", Operator::Order(&[Ordering::Greater])),
    (":", Operator::Has),
];

impl Filter {
    /// `fields` names the resource's top-level fields, separated by spaces.
    pub fn parse(text: &str, fields: &str) -> Result<Option<Self>> {
        if text.trim().is_empty() {
            return Ok(None);
        }
        let mut parser = Parser { rest: text, fields };
        let filter = parser.conjunction(0)?;
        if parser.rest.trim().is_empty() { Ok(Some(filter)) } else { Err(parser.expected("the end")) }
    }

    pub fn accepts(&self, item: &Value) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.accepts(item)),
            Self::Any(parts) => parts.iter().any(|part| part.accepts(item)),
            Self::Not(part) => !part.accepts(item),
            Self::Comparison { path, operator, operand } => {
                holds(path.iter().fold(item, |value, name| &value[name]), *operator, operand)
            }
        }
    }
}

fn holds(field: &Value, operator: Operator, operand: &str) -> bool {
    match (field, operator) {
        (Value::Array(items), _) => items.iter().any(|item| holds(item, operator, operand)),
        (Value::Null, Operator::Has) => false,
        (Value::Null, Operator::Order(ways)) => ways == [Ordering::Less, Ordering::Greater],
        (_, Operator::Has) if operand == "*" => true,
        (Value::Object(map), Operator::Has) => map.contains_key(operand),
        (_, Operator::Has) => as_text(field).to_lowercase().contains(&operand.to_lowercase()),
        (_, Operator::Order(ways)) => ways.contains(&compare(&as_text(field), operand)),
    }
}

/// Times and durations compare by what they mean, and all else as text.
fn compare(field: &str, operand: &str) -> Ordering {
    let times = || Some(field.parse::<Timestamp>().ok()?.cmp(&operand.parse().ok()?));
    let seconds = |text: &str| text.strip_suffix('s')?.parse::<f64>().ok();
    times().or_else(|| seconds(field)?.partial_cmp(&seconds(operand)?)).unwrap_or_else(|| field.cmp(operand))
}

struct Parser<'a> {
    rest: &'a str,
    fields: &'a str,
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Error {
        Error::invalid(format!("Invalid filter: expected {what} at '{}'.", self.rest))
    }

    fn symbol(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).inspect(|rest| self.rest = rest).is_some()
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(keyword);
        rest.is_some_and(|rest| rest.starts_with(|next: char| next.is_whitespace() || next == '('))
            && self.symbol(keyword)
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|next| !wanted(next)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// OR binds tighter than AND, and a space means AND.
    fn conjunction(&mut self, depth: usize) -> Result<Filter> {
        let mut parts = vec![self.disjunction(depth)?];
        while self.keyword("AND") || self.rest.trim_start().starts_with(|next| next != ')') {
            parts.push(self.disjunction(depth)?);
        }
        Ok(Filter::All(parts))
    }

    fn disjunction(&mut self, depth: usize) -> Result<Filter> {
        let mut parts = vec![self.term(depth)?];
        while self.keyword("OR") {
            parts.push(self.term(depth)?);
        }
        Ok(Filter::Any(parts))
    }

    fn term(&mut self, depth: usize) -> Result<Filter> {
        if depth > DEEPEST_NESTING {
            return Err(self.expected("less nesting"));
        }
        if self.keyword("NOT") || self.symbol("-") {
            return Ok(Filter::Not(Box::new(self.term(depth + 1)?)));
        }
        if !self.symbol("(") {
            return self.comparison();
        }
        let inner = self.conjunction(depth + 1)?;
        if self.symbol(")") { Ok(inner) } else { Err(self.expected("')'")) }
    }

    fn comparison(&mut self) -> Result<Filter> {
        let field = self.take_while(|next| next.is_alphanumeric() || matches!(next, '.' | '_' | '-'));
        let label = field.strip_prefix("labels.");
        let path: Vec<String> = match label {
            Some(label) => vec!["labels".to_owned(), label.to_owned()],
            None => field.split('.').map(camel_case).collect(),
        };
        if !path.first().is_some_and(|first| self.fields.split(' ').any(|known| known == first)) {
            return Err(Error::invalid(format!("Invalid filter: there is no field '{field}'.")));
        }
        let operator = OPERATORS.into_iter().find(|(symbol, _)| self.symbol(symbol));
        let (_, operator) = operator.ok_or_else(|| self.expected("an operator"))?;
        let operand = self.operand()?;

        let values = path.last().filter(|_| label.is_none()).and_then(|last| Enum::of_field(last));
        if operator != Operator::Has && values.is_some_and(|values| values.name(operand) != Some(operand)) {
            return Err(Error::invalid(format!("Invalid filter: '{operand}' is not a value of {field}.")));
        }
        Ok(Filter::Comparison { path, operator, operand: operand.to_owned() })
    }

    fn operand(&mut self) -> Result<&'a str> {
        if self.symbol("\"") {
            let text = self.take_while(|next| next != '"');
            return if self.symbol("\"") { Ok(text) } else { Err(self.expected("a closing quote")) };
        }
        match self.take_while(|next| !next.is_whitespace() && !matches!(next, '(' | ')' | '=')) {
            "" => Err(self.expected("a value")),
            text => Ok(text),
        }
    }
}
