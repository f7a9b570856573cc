package webhooks

import (
	"encoding/json"
	"net/http"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"valkey.io/valkey-operator/conversion"
)

// maxConversionBytes bounds one review. It is generous because a review can hold a whole list.
const maxConversionBytes = 256 << 20

// serveConversion answers a ConversionReview. controller-runtime's handler is no use
// here: it decodes into structs, which cannot tell absent from empty.
func serveConversion(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	var review apiextensionsv1.ConversionReview
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxConversionBytes)).Decode(&review)
	if err != nil || review.Request == nil {
		http.Error(w, "the body must be a ConversionReview with a request", http.StatusBadRequest)
		countConversion(start, "", nil)
		return
	}
	apiVersion := review.Request.DesiredAPIVersion
	review.Response, review.Request = convertAll(review.Request), nil
	defer countConversion(start, apiVersion, review.Response)
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(review); err != nil {
		log.FromContext(r.Context()).Error(err, "Could not send a conversion response")
	}
}

func convertAll(request *apiextensionsv1.ConversionRequest) *apiextensionsv1.ConversionResponse {
	converted := make([]runtime.RawExtension, len(request.Objects))
	for i, object := range request.Objects {
		var err error
		if converted[i].Raw, err = conversion.Convert(object.Raw, request.DesiredAPIVersion); err != nil {
			return &apiextensionsv1.ConversionResponse{
				UID: request.UID, Result: metav1.Status{Status: metav1.StatusFailure, Message: err.Error()},
			}
		}
	}
	return &apiextensionsv1.ConversionResponse{
		UID: request.UID, ConvertedObjects: converted, Result: metav1.Status{Status: metav1.StatusSuccess},
	}
}
