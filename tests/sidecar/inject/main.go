// Dapr's own pod patcher, as an admission webhook on loopback for a real API server. It reads the
// Components with kubectl.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"os/exec"

	components "github.com/dapr/dapr/pkg/apis/components/v1alpha1"
	"github.com/dapr/dapr/pkg/injector/patcher"
	corev1 "k8s.io/api/core/v1"
)

func injectable(app, namespace string) ([]corev1.Container, error) {
	text, err := exec.Command("kubectl", "get", "components.dapr.io", "-n", namespace, "-o", "json").Output()
	if err != nil {
		return nil, err
	}
	var list components.ComponentList
	err = json.Unmarshal(text, &list)
	return patcher.Injectable(app, list.Items), err
}

// patchFor gives a JSON patch, or nothing for a pod that does not use Dapr.
func patchFor(pod *corev1.Pod, namespace string) ([]byte, error) {
	config := patcher.NewSidecarConfig(pod)
	config.Namespace, config.SidecarImage = namespace, "daprio/daprd:1.18.1"
	config.RunAsNonRoot, config.ReadOnlyRootFilesystem = true, true // The defaults of Dapr's chart.
	config.SentrySPIFFEID = "spiffe://cluster.local/ns/dapr-system/dapr-sentry"
	config.GetInjectedComponentContainers = injectable
	config.SetFromPodAnnotations()
	patch, err := config.GetPatch()
	if err != nil || len(patch) == 0 {
		return nil, err
	}
	return json.Marshal(patch)
}

func admit(w http.ResponseWriter, r *http.Request) {
	var review struct {
		Request struct {
			UID, Namespace string
			Object         corev1.Pod
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	patch, err := patchFor(&review.Request.Object, review.Request.Namespace)
	answer := map[string]any{"uid": review.Request.UID, "allowed": err == nil}
	if err != nil {
		answer["status"] = map[string]string{"message": err.Error()}
	} else if patch != nil {
		answer["patchType"], answer["patch"] = "JSONPatch", patch
	}
	w.Header().Set("Content-Type", "application/json")
	reply := map[string]any{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": answer}
	if err := json.NewEncoder(w).Encode(reply); err != nil {
		log.Print(err)
	}
}

func main() {
	port, cert, key := flag.String("port", "", ""), flag.String("cert", "", ""), flag.String("key", "", "")
	flag.Parse()
	log.Fatal(http.ListenAndServeTLS("127.0.0.1:"+*port, *cert, *key, http.HandlerFunc(admit)))
}
