package flume

import (
	"os"
	"strings"
)

const (
	whyPEM       = "the agent reads PEM files, and no Java key store"
	whyNoCiphers = "the agent allows TLS 1.2 and 1.3, with their safe ciphers"
)

// pemOf gives the PEM file that stands for a keyStore or trustStore: itself, or one beside it that the user has made.
func (s section) pemOf(store value, kind string) value {
	if !store.given {
		store = store.with(s.system["javax.net.ssl."+kind]).or(os.Getenv("FLUME_SSL_" + strings.ToUpper(kind) + "_PATH"))
	}
	if store = s.local(store); store.text == "" || strings.HasSuffix(store.text, ".pem") {
		return store
	}
	pem := store.with(store.text + ".pem")
	if !exists(pem.text) {
		s.fail(store, whyPEM+". Make %s, which it then takes: keytool -importkeystore -srckeystore %s -destkeystore copy.p12 && openssl pkcs12 -in copy.p12 -nodes -out %[1]s", pem.text, store.text)
	}
	return pem
}

func (s section) setIdentity(tls *block, keystore value) {
	pem := s.pemOf(keystore, "keyStore")
	tls.set("cert", pem).set("key", pem)
	if pem.text == "" {
		s.fail(pem, "ssl needs the key keystore")
	}
}

func (s section) clientTLS(truststore value) *block {
	return s.block("tls", "").set("ca", s.pemOf(truststore, "trustStore"))
}
