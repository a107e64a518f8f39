package main

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	roots "golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/lakedrop/lakedrop/infra/internal/bundle"
)

// imageUser is a number, from which Kubernetes can tell that it is not root.
const imageUser = 65532

// image is an OCI image for several architectures. It holds the command, which has the time zones
// inside, and Mozilla's certificate authorities.
type image struct {
	version   string
	blobs     []bundle.File
	manifests []oci.Descriptor
}

var schemaVersion = specs.Versioned{SchemaVersion: 2}

func (m *image) store(mediaType string, data []byte) oci.Descriptor {
	sum := digest.FromBytes(data)
	m.blobs = append(m.blobs, bundle.File{Name: path.Join(oci.ImageBlobsDir, sum.Algorithm().String(), sum.Encoded()), Data: data})
	return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: int64(len(data))}
}

func encode[T oci.Image | oci.Manifest | oci.Index | oci.ImageLayout](value T) []byte {
	text, _ := json.Marshal(value) // Strings and numbers only.
	return text
}

func (m *image) add(arch string, program []byte) error {
	layer, err := rootFolder(program)
	if err != nil {
		return err
	}
	compressed, err := bundle.Gzip(layer)
	if err != nil {
		return err
	}
	platform := oci.Platform{OS: "linux", Architecture: arch}
	settings := oci.Image{
		Platform: platform,
		RootFS:   oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer)}},
		Config: oci.ImageConfig{
			User:       fmt.Sprintf("%d:%[1]d", imageUser),
			Entrypoint: []string{"/bin/lakedrop"},
			Env:        []string{"PATH=/bin", "HOME=/data"},
			WorkingDir: "/data",
			Labels:     map[string]string{oci.AnnotationTitle: "lakedrop", oci.AnnotationVersion: m.version},
		},
	}
	manifest := m.store(oci.MediaTypeImageManifest, encode(oci.Manifest{
		Versioned: schemaVersion, MediaType: oci.MediaTypeImageManifest,
		Config: m.store(oci.MediaTypeImageConfig, encode(settings)),
		Layers: []oci.Descriptor{m.store(oci.MediaTypeImageLayerGzip, compressed)},
	}))
	manifest.Platform = &platform
	m.manifests = append(m.manifests, manifest)
	return nil
}

func rootFolder(program []byte) ([]byte, error) {
	var certificates []byte
	for root := range roots.Roots() {
		// A file cannot say that an authority is trusted only up to a date.
		if root.Constraint == nil {
			certificates = append(certificates, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return bundle.Tar([]bundle.Folder{
		{Name: "bin", Mode: 0o755}, {Name: "etc", Mode: 0o755}, {Name: "etc/ssl", Mode: 0o755}, {Name: "etc/ssl/certs", Mode: 0o755},
		{Name: "tmp", Mode: 0o1777}, {Name: "data", Mode: 0o755, Owner: imageUser},
	}, []bundle.File{
		{Name: "bin/lakedrop", Data: program, Executable: true},
		{Name: "etc/ssl/certs/ca-certificates.crt", Data: certificates},
		{Name: "etc/passwd", Data: fmt.Appendf(nil, "lakedrop:x:%d:%[1]d::/data:/sbin/nologin\n", imageUser)},
		{Name: "etc/group", Data: fmt.Appendf(nil, "lakedrop:x:%d:\n", imageUser)},
	})
}

// layout returns the tar archive of an OCI image layout, whose one entry is the index of all architectures.
func (m *image) layout() ([]byte, error) {
	index := func(manifests ...oci.Descriptor) []byte {
		return encode(oci.Index{Versioned: schemaVersion, MediaType: oci.MediaTypeImageIndex, Manifests: manifests})
	}
	all := m.store(oci.MediaTypeImageIndex, index(m.manifests...))
	all.Annotations = map[string]string{oci.AnnotationRefName: strings.ReplaceAll(m.version, "+", "_")} // A tag has no plus.
	return bundle.Tar([]bundle.Folder{{Name: "blobs", Mode: 0o755}, {Name: "blobs/sha256", Mode: 0o755}}, append([]bundle.File{
		{Name: oci.ImageLayoutFile, Data: encode(oci.ImageLayout{Version: oci.ImageLayoutVersion})},
		{Name: oci.ImageIndexFile, Data: index(all)},
	}, m.blobs...))
}
