//! The OpenAPI 3.1 document, from the routes and the types of their requests and replies.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::endpoint::{Content, Describe, Endpoint};
use crate::api::pages::Paging;
use crate::base::diagnostic::Error;

const ABOUT: &str = concat!(
    env!("CARGO_PKG_DESCRIPTION"),
    ". Every route also reads two headers, both percent-encoded: `Gridmatch-Zone` names the zone of times that give none, ",
    "and by `Gridmatch-User` an admin acts as that user."
);

pub fn document(endpoints: &[Endpoint]) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let mut paths = json!({});
    for endpoint in endpoints {
        let route = endpoint.route;
        paths[route.path.replace("{*", "{")][route.method.name().to_lowercase()] = operation(endpoint, &mut schemas);
    }
    let alive = json!({ "200": { "description": "It runs", "content": { "application/json": { "schema": { "type": "object" } } } } });
    paths["/healthz"]["get"] = json!({ "operationId": "get_healthz", "summary": "Whether the process runs", "security": [], "responses": alive });
    let failure =
        json!({ "type": "object", "required": ["error"], "properties": { "error": schemas.subschema_for::<Error>() } });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "gridmatch", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "responses": { "Failure": { "description": "A refusal or a failure", "content": { "application/json": { "schema": failure } } } },
        },
    })
}

fn operation(endpoint: &Endpoint, schemas: &mut SchemaGenerator) -> Value {
    let route = endpoint.route;
    let names = route.path.split('/').filter_map(|part| Some(part.strip_prefix('{')?.trim_matches(['*', '}'])));
    let in_path =
        names.map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }));
    let paging = endpoint.is_paged.then_some(<Paging as schemars::JsonSchema>::json_schema as Describe);
    let objects = endpoint.query.into_iter().chain(paging);
    let fields: Map<_, _> =
        objects.filter_map(|describe| describe(schemas).get("properties")?.as_object().cloned()).flatten().collect();
    let in_query = fields.into_iter().map(|(name, schema)| json!({ "name": name, "in": "query", "description": schema["description"].as_str().unwrap_or(""), "schema": schema }));
    let in_header = endpoint.header.map(|[name, meaning]| json!({ "name": name, "in": "header", "description": meaning, "schema": { "type": "string" } }));
    let words = route.path.split(|c: char| !c.is_alphanumeric()).filter(|word| !["", "v1"].contains(word));
    let mut operation = json!({
        "operationId": words.fold(route.method.name().to_lowercase(), |id, word| format!("{id}_{word}")),
        "summary": route.summary,
        "x-role": route.role,
        "parameters": in_path.chain(in_query).chain(in_header).collect::<Vec<_>>(),
        "responses": { "default": { "$ref": "#/components/responses/Failure" } },
    });
    if let Some(content) = media_types(endpoint.body, schemas) {
        operation["requestBody"] = json!({ "required": true, "content": content });
    }
    for status in endpoint.statuses {
        let response = &mut operation["responses"][status.as_str()];
        response["description"] = status.canonical_reason().into();
        if let Some(content) =
            media_types(endpoint.reply, schemas).filter(|_| *status != axum::http::StatusCode::NO_CONTENT)
        {
            response["content"] = content.into();
        }
    }
    operation
}

fn media_types(content: Content, schemas: &mut SchemaGenerator) -> Option<Map<String, Value>> {
    match content {
        Content::Nothing => None,
        Content::Json(describe) => {
            Some(Map::from_iter([("application/json".to_owned(), json!({ "schema": describe(schemas) }))]))
        }
        Content::Document(types) => Some(types.iter().map(|name| ((*name).to_owned(), json!({}))).collect()),
    }
}
