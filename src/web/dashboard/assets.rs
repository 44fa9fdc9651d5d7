//! The files that a browser loads, all compiled into the binary.

use crate::web::STYLE;

/// The same for every view, and it holds nothing of the cluster, so it needs no token.
pub(crate) const SHELL: &str = include_str!("../assets/shell.html");

/// No inline script or style, nothing from elsewhere, and one way to turn text into markup.
pub(crate) const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types views";

/// A file's media type and text.
pub(crate) fn asset(name: &str) -> Option<(&'static str, &'static str)> {
    const SCRIPT: &str = "text/javascript; charset=utf-8";
    const CSS: &str = "text/css; charset=utf-8";
    Some(match name {
        "views.css" => (CSS, STYLE),
        "dashboard.css" => (CSS, include_str!("../assets/dashboard.css")),
        "icon.svg" => ("image/svg+xml", include_str!("../assets/icon.svg")),
        "actions.js" => (SCRIPT, include_str!("../assets/actions.js")),
        "api.js" => (SCRIPT, include_str!("../assets/api.js")),
        "keys.js" => (SCRIPT, include_str!("../assets/keys.js")),
        "live.js" => (SCRIPT, include_str!("../assets/live.js")),
        "main.js" => (SCRIPT, include_str!("../assets/main.js")),
        "patch.js" => (SCRIPT, include_str!("../assets/patch.js")),
        _ => return None,
    })
}
