apiVersion: v1
kind: Service
metadata:
  name: controller-manager-metrics-service
  namespace: system
spec:
  selector:
    app.kubernetes.io/name: valkey-operator
    control-plane: controller-manager
  ports:
    - {name: https, port: 8443, targetPort: metrics}
