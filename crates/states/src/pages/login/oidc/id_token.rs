//! Checking an ID token, as section 3.1.3.7 of OpenID Connect Core asks.

use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Validation,
    errors::ErrorKind,
    jwk::{Jwk, PublicKeyUse},
};

use super::Claims;

/// How far the provider's clock may be from ours, in seconds.
const LEEWAY: u64 = 60;

pub(super) struct Expected<'a> {
    pub(super) issuer: &'a str,
    pub(super) client_id: &'a str,
    pub(super) nonce: &'a str,
}

pub(super) fn verify(token: &str, keys: &[Jwk], expected: &Expected<'_>) -> Result<Claims, String> {
    let header = jsonwebtoken::decode_header(token)
        .ok()
        .filter(|header| header.alg.family() != AlgorithmFamily::Hmac)
        .ok_or("it is not signed with RSA, ECDSA or EdDSA")?;
    let mut validation = Validation::new(header.alg);
    validation.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
    validation.set_issuer(&[expected.issuer]);
    validation.set_audience(&[expected.client_id]);
    validation.validate_nbf = true;
    validation.leeway = LEEWAY;

    let claims: Claims = keys
        .iter()
        .filter(|key| key.common.public_key_use != Some(PublicKeyUse::Encryption))
        .filter(|key| header.kid.is_none() || key.common.key_id == header.kid)
        .filter_map(|key| DecodingKey::from_jwk(key).ok())
        .filter(|key| key.family() == header.alg.family())
        .map(|key| jsonwebtoken::decode(token, &key, &validation).map_err(|e| e.into_kind()))
        .find(|decoded| !matches!(decoded, Err(ErrorKind::InvalidSignature)))
        .ok_or("no key of the provider has signed it")?
        .map_err(explain)?
        .claims;
    if claims.text("nonce") != Some(expected.nonce) {
        return Err("its nonce is that of another login".to_owned());
    }
    let party = claims.text("azp");
    if party != Some(expected.client_id) && (party.is_some() || claims.values("aud").len() > 1) {
        return Err(explain(ErrorKind::InvalidAudience));
    }
    Ok(claims)
}

fn explain(fault: ErrorKind) -> String {
    match fault {
        ErrorKind::InvalidIssuer => "it comes from another issuer".to_owned(),
        ErrorKind::InvalidAudience => "it is meant for another client".to_owned(),
        ErrorKind::ExpiredSignature => "it has expired; check both clocks".to_owned(),
        ErrorKind::ImmatureSignature => "it is not valid yet; check both clocks".to_owned(),
        ErrorKind::MissingRequiredClaim(claim) => format!("it lacks the claim {claim}"),
        other => jsonwebtoken::errors::Error::from(other).to_string(),
    }
}
