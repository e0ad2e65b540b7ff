//! Speaks OpenID Connect with the operator's provider: the code flow, with PKCE.

use std::time::{Duration, Instant};

use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm,
    CoreProviderMetadata,
};
use openidconnect::{
    AdditionalClaims, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IdToken, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, TokenResponse, UserInfoClaims,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::people::{SignInFinish, SignInStart};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::secrets::digest;
use crate::base::trust;
use crate::client::service_agent;
use crate::config::{SignInSettings, WebAddress};

/// How long the provider's description and keys are used before they are fetched again.
const KEPT_FOR: Duration = Duration::from_secs(60);
const MAX_REPLY: u64 = 1 << 20;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// The claims that the standard does not name, such as groups.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    claims: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

/// The provider's description and keys, with when they were fetched.
#[derive(Default)]
pub struct ProviderCache(Mutex<Option<(Instant, CoreProviderMetadata)>>);

pub struct Provider<'a> {
    pub settings: &'a SignInSettings,
    /// The server's own address, to which the provider sends the browser back.
    pub own_url: &'a WebAddress,
    pub cache: &'a ProviderCache,
}

/// The nonce follows from the verifier, so the browser's one secret ties both the code and the ID token to it, and no
/// server has to remember anything.
fn nonce_for(verifier: &str) -> Nonce {
    Nonce::new(digest(&format!("nonce {verifier}")))
}

/// An error with all its causes, which the library's own messages leave out.
fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl Provider<'_> {
    pub fn start(&self) -> Result<SignInStart> {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let nonce = nonce_for(verifier.secret());
        let (url, state, _) = self
            .client(KEPT_FOR)?
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, || nonce)
            .add_scopes(self.settings.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new))
            .set_pkce_challenge(challenge)
            .url();
        Ok(SignInStart { url: url.into(), state: state.into_secret(), verifier: verifier.into_secret() })
    }

    /// Exchanges the code, checks the ID token, and returns its claims with those that only the UserInfo endpoint has.
    pub fn finish(&self, SignInFinish { code, verifier }: &SignInFinish) -> Result<Map<String, Value>> {
        let refused = |cause: String| Error::new(Code::Unauthorized, format!("the sign-in was refused: {cause}"));
        let http = self.http()?;
        let client = self.client(KEPT_FOR)?;
        let exchange =
            client.exchange_code(AuthorizationCode::new(code.clone())).map_err(|cause| self.failure(&cause))?;
        let tokens = exchange.set_pkce_verifier(PkceCodeVerifier::new(verifier.clone())).request(&http);
        let tokens = tokens.map_err(|cause| match cause {
            RequestTokenError::ServerResponse(response) => refused(format!("the provider says {response}")),
            cause => self.failure(&cause),
        })?;

        let id_token = tokens.id_token().ok_or_else(|| refused("the provider gave no ID token".to_owned()))?;
        let id_token: IdToken<
            OtherClaims,
            CoreGenderClaim,
            CoreJweContentEncryptionAlgorithm,
            CoreJwsSigningAlgorithm,
        > = id_token.to_string().parse().map_err(|cause| self.failure(&cause))?;
        let check = |client: &Client| id_token.claims(&client.id_token_verifier(), &nonce_for(verifier)).cloned();
        let claims = match check(&client) {
            // The provider may have changed its keys since they were fetched.
            Err(_) => check(&self.client(Duration::ZERO)?),
            claims => claims,
        };
        let claims = claims.map_err(|cause| refused(format!("its ID token is not valid: {}", with_causes(&cause))))?;

        let mut all = Map::new();
        if let Ok(request) = client.user_info(tokens.access_token().clone(), Some(claims.subject().clone())) {
            let more: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                request.request(&http).map_err(|cause| self.failure(&cause))?;
            all.extend(as_map(&more));
        }
        all.extend(as_map(&claims));
        Ok(all)
    }

    /// A client by a description of the provider that is no older than `max_age`.
    fn client(&self, max_age: Duration) -> Result<Client> {
        let settings = self.settings;
        let issuer = IssuerUrl::new(settings.issuer.text.clone()).map_err(|cause| self.failure(&cause))?;
        let cached = self.cache.0.lock().clone().filter(|(at, it)| at.elapsed() < max_age && *it.issuer() == issuer);
        let metadata = match cached {
            Some((_, metadata)) => metadata,
            None => {
                let metadata =
                    CoreProviderMetadata::discover(&issuer, &self.http()?).map_err(|cause| self.failure(&cause))?;
                *self.cache.0.lock() = Some((Instant::now(), metadata.clone()));
                metadata
            }
        };
        let redirect = RedirectUrl::new(self.own_url.join("/")).map_err(|cause| self.failure(&cause))?;
        let secret = settings.client_secret.clone().map(ClientSecret::new);
        let client = CoreClient::from_provider_metadata(metadata, ClientId::new(settings.client_id.clone()), secret);
        Ok(client.set_redirect_uri(redirect))
    }

    fn http(&self) -> Result<impl Fn(HttpRequest) -> Result<HttpResponse, ureq::Error> + use<>> {
        let agent = service_agent(&self.settings.issuer.text)?;
        Ok(move |request: HttpRequest| {
            let (head, body) = request.into_parts();
            let response = if body.is_empty() {
                agent.run(ureq::http::Request::from_parts(head, ()))
            } else {
                agent.run(HttpRequest::from_parts(head, body))
            };
            let (head, mut body) = response?.into_parts();
            Ok(HttpResponse::from_parts(head, body.with_config().limit(MAX_REPLY).read_to_vec()?))
        })
    }

    fn failure(&self, cause: &dyn std::error::Error) -> Error {
        let message = format!("the provider at {} failed: {}", self.settings.issuer.text, with_causes(cause));
        trust::with_advice(Error::new(Code::Io, message))
    }
}

fn as_map(claims: &impl Serialize) -> Map<String, Value> {
    serde_json::to_value(claims).and_then(serde_json::from_value).unwrap_or_default()
}
