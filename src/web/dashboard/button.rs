//! Buttons. Each is a form that says which route of the API the script is to call.

use maud::{Markup, html};
use serde_json::{Value, json};

use crate::web::address::{Address, View};

pub(super) struct Button {
    /// Relative to the dashboard.
    route: String,
    body: Value,
    /// The view of what the answer's `id` names, to go to afterwards.
    then: Option<View>,
    is_primary: bool,
    fields: Markup,
}

impl Button {
    pub fn post(route: impl Into<String>) -> Self {
        let (route, fields) = (route.into(), html! {});
        Self { route, body: json!({}), then: None, is_primary: false, fields }
    }

    /// A dry run of a change, which then shows its plan.
    pub fn preview(change: Value) -> Self {
        Self { body: change, then: Some(View::Plan), ..Self::post("v1/plans") }
    }

    /// A route that takes a node or a rack.
    pub fn mark(route: &str, place: &str) -> Self {
        Self { body: json!({ "places": [place] }), ..Self::post(route) }
    }

    pub fn primary(self) -> Self {
        Self { is_primary: true, ..self }
    }

    /// A field's name is its path in the body, as in `rebalance.goal`; `why` goes to the history.
    pub fn asking(self, fields: Markup) -> Self {
        Self { fields, ..self }
    }

    pub fn labelled(self, label: &str) -> Markup {
        html! {
            form.action data-key=(label) data-post=(self.route) data-body=(self.body)
                data-then=[self.then.map(Address::of)] {
                (self.fields)
                button.primary[self.is_primary] { (label) }
            }
        }
    }
}
