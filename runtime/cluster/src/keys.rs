//! A cluster's certificates: one authority, which signs one for the master and one for each node.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyepoint_frame::rig::{Admission, Cluster, Rig};
use eyepoint_platform::create_private_file;
use eyepoint_scenegraph::{Error, ErrorKind};
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
};
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};

const AUTHORITY: &str = "authority.pem";
/// Begins the common name in every certificate. The stem of its file follows.
const MAKER: &str = "Eyepoint ";
const NODE: &str = "node-";

/// What one machine needs.
pub(super) struct Keys {
    /// The cluster's own, and no public one.
    authority: RootCertStore,
    certificate: CertificateDer<'static>,
    secret: PrivateKeyDer<'static>,
    /// Where they came from, for messages.
    folder: PathBuf,
}

fn stem(node: Option<&str>) -> String {
    node.map_or("master".into(), |name| format!("{NODE}{name}"))
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> String {
    format!(
        "{}: {why}; make keys with `eyepoint keys --rig FILE`, and copy them to each machine",
        path.display()
    )
}

fn read<T: PemObject>(path: &Path) -> Result<T, String> {
    T::from_pem_file(path).map_err(|cause| match cause {
        pem::Error::Io(cause) => unusable(path, format_args!("cannot read it: {cause}")),
        _ => unusable(path, "it is not the PEM file that its name says"),
    })
}

#[allow(deprecated, reason = "it lacks post-quantum key exchange, but the other provider is a long C build")]
fn cryptography() -> Arc<CryptoProvider> {
    ring::default_provider().into()
}

impl Keys {
    pub fn find(folder: &Path, node: Option<&str>) -> Result<Self, String> {
        let (mut authority, path) = (RootCertStore::empty(), folder.join(AUTHORITY));
        authority.add(read(&path)?).map_err(|cause| unusable(&path, cause))?;
        Ok(Self {
            authority,
            certificate: read(&folder.join(stem(node) + ".pem"))?,
            secret: read(&folder.join(stem(node) + ".key"))?,
            folder: folder.to_owned(),
        })
    }

    /// Signs a certificate for this process, with a secret that both ends of the link have.
    pub fn from_secret(secret: KeyPair, cluster: &Cluster, node: Option<&str>) -> Result<Self, String> {
        let sign = || -> Result<Self, Box<dyn std::error::Error>> {
            let (mut authority, (root, issuer)) = (RootCertStore::empty(), authority(secret)?);
            authority.add(root.into())?;
            let (certificate, key) = certify(&issuer, cluster, node)?;
            Ok(Self {
                authority,
                certificate: certificate.into(),
                secret: key.into(),
                folder: PathBuf::new(),
            })
        };
        sign().map_err(|cause| format!("cannot make a certificate from the cluster's secret: {cause}"))
    }

    pub fn for_master(self) -> Result<ServerConfig, String> {
        let provider = cryptography();
        let verifier = WebPkiClientVerifier::builder_with_provider(self.authority.into(), provider.clone());
        let verifier = verifier.build().map_err(|cause| unusable(&self.folder, cause))?;
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.and_then(|it| {
            it.with_client_cert_verifier(verifier).with_single_cert(vec![self.certificate], self.secret)
        });
        config.map_err(|cause| unusable(&self.folder, cause))
    }

    pub fn for_node(self) -> Result<ClientConfig, String> {
        let config = ClientConfig::builder_with_provider(cryptography());
        let config = config.with_safe_default_protocol_versions().and_then(|it| {
            it.with_root_certificates(self.authority)
                .with_client_auth_cert(vec![self.certificate], self.secret)
        });
        config.map_err(|cause| unusable(&self.folder, cause))
    }
}

/// The node that a certificate was made for. It must have been verified already.
pub(super) fn node_named_in(certificate: &CertificateDer) -> Option<String> {
    let (certificate, mut common_name) = (webpki::EndEntityCert::try_from(certificate).ok()?, String::new());
    // The subjects that `named` makes are a set of one attribute, which is a type and a text.
    let read = |attribute: yasna::BERReader| {
        attribute.read_sequence(|parts| {
            parts.next().read_oid()?;
            parts.next().read_utf8string()
        })
    };
    yasna::parse_der(certificate.subject(), |set| set.read_set_of(|it| read(it).map(|it| common_name = it)))
        .ok()?;
    Some(common_name.strip_prefix(MAKER)?.strip_prefix(NODE)?.to_owned())
}

fn named(name: &str, hosts: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, format!("{MAKER}{name}"));
    Ok(params)
}

fn authority(key: KeyPair) -> Result<(Certificate, Issuer<'static, KeyPair>), rcgen::Error> {
    let mut params = named("cluster", Vec::new())?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    Ok((params.self_signed(&key)?, Issuer::new(params, key)))
}

/// A new key for a node, or else for the master, with its certificate.
fn certify(
    authority: &Issuer<KeyPair>,
    cluster: &Cluster,
    node: Option<&str>,
) -> Result<(Certificate, KeyPair), rcgen::Error> {
    let hosts = node.is_none().then(|| cluster.master_host().to_owned());
    let (mut params, key) = (named(&stem(node), hosts.into_iter().collect())?, KeyPair::generate()?);
    // A node's key cannot pass for the master's.
    params.extended_key_usages =
        vec![node.map_or(ExtendedKeyUsagePurpose::ServerAuth, |_| ExtendedKeyUsagePurpose::ClientAuth)];
    Ok((params.signed_by(&key, authority)?, key))
}

/// Each file's name and text. The authority's own key is kept nowhere, so nothing more can be signed.
fn generate(cluster: &Cluster) -> Result<Vec<(String, String)>, rcgen::Error> {
    let (root, issuer) = authority(KeyPair::generate()?)?;
    let mut files = vec![(AUTHORITY.to_owned(), root.pem())];
    for node in cluster.nodes.iter().map(|node| Some(node.name.as_str())).chain([None]) {
        let (certificate, key) = certify(&issuer, cluster, node)?;
        files.extend([(stem(node) + ".pem", certificate.pem()), (stem(node) + ".key", key.serialize_pem())]);
    }
    Ok(files)
}

/// Makes the TLS keys of the master and every node in the folder that `keys` names, and returns it.
///
/// # Errors
/// If the rig names no such folder, or that has files in it already or cannot be written.
pub fn make_keys(rig: &Rig) -> Result<PathBuf, Error> {
    let Admission::Keys(folder) = rig.cluster.admission.clone() else {
        return Err(ErrorKind::InvalidFile
            .error("the rig names no folder for keys; add `keys = \"keys\"` to its [cluster]"));
    };
    if std::fs::read_dir(&folder).is_ok_and(|mut files| files.next().is_some()) {
        return Err(ErrorKind::Output.error(format!(
            "{}: it has files in it already; remove it to make new keys for every machine",
            folder.display()
        )));
    }
    let write = || {
        let parent = folder.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        std::fs::create_dir_all(parent)?;
        let draft = tempfile::tempdir_in(parent)?;
        for (name, text) in generate(&rig.cluster).map_err(std::io::Error::other)? {
            create_private_file(&draft.path().join(name))?.write_all(text.as_bytes())?;
        }
        std::fs::rename(draft.path(), &folder)
    };
    write().map_err(|cause| {
        ErrorKind::Output.error(format!("{}: cannot write the keys: {cause}", folder.display()))
    })?;
    Ok(folder)
}
