//! The inspection page. Its files hold no data: it calls the native routes, with a token if they want one.

use axum::Router;
use axum::http::header;
use axum::routing::get;

use super::App;

/// Nothing is loaded from elsewhere or run inline, and the browser refuses any string that would be parsed as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

/// The path, content type and text of each file.
macro_rules! assets {
    ($($content_type:literal: [$($name:literal),+]),+) => {
        [$($((concat!("/page/", $name), $content_type, include_str!(concat!("assets/", $name)))),+),+]
    };
}

pub fn routes() -> Router<App> {
    let index = ("/", "text/html; charset=utf-8", include_str!("assets/index.html"));
    let assets = assets! {
        "image/svg+xml": ["icon.svg"],
        "text/css; charset=utf-8": ["base.css", "views.css"],
        "text/javascript; charset=utf-8": [
            "api.js", "dom.js", "format.js", "frame.js", "layout.js", "main.js", "parts.js", "region.js", "state.js",
            "views/ask.js", "views/entities.js", "views/failed.js", "views/passport.js", "views/recall.js",
            "views/record.js", "views/subjects.js", "views/timeline.js", "views/token.js", "views/why.js"
        ]
    };
    assets.into_iter().chain([index]).fold(Router::new(), |router, (path, content_type, text)| {
        let headers = [(header::CONTENT_TYPE, content_type), (header::CONTENT_SECURITY_POLICY, POLICY)];
        router.route(path, get(async move || (headers.clone(), text)))
    })
}
