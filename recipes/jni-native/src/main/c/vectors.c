#include <jni.h>

JNIEXPORT jdouble JNICALL Java_hello_Vectors_dot(JNIEnv *env, jclass class, jdoubleArray left,
                                                 jdoubleArray right)
{
    jsize count = (*env)->GetArrayLength(env, left);
    jdouble sum = 0;

    (void)class;
    if (count != (*env)->GetArrayLength(env, right)) {
        (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalArgumentException"),
                         "the lengths differ");
        return 0;
    }
    for (jsize i = 0; i < count; i++) {
        jdouble a, b;

        (*env)->GetDoubleArrayRegion(env, left, i, 1, &a);
        (*env)->GetDoubleArrayRegion(env, right, i, 1, &b);
        sum += a * b;
    }
    return sum;
}
